"""How do I run an exported model with only onnxruntime, NumPy and Pillow?

python run_exported.py my.onnx IMAGE...
"""

import json
import sys

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

session = onnxruntime.InferenceSession(sys.argv[1])
classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
[wanted] = session.get_inputs()
for path in sys.argv[2:]:
    image = ImageOps.exif_transpose(Image.open(path))
    if wanted.type == "tensor(uint8)":  # Converting would clip a 16-bit image.
        image = image.convert("RGB" if wanted.shape[2] == 3 else "L")
    probabilities, familiarity = session.run(None, {"image": np.atleast_3d(image)})
    print(path, classes[probabilities.argmax()], probabilities.max(), familiarity, sep="\t")
