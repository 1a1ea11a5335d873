"""How do I run an exported model with only onnxruntime, NumPy and Pillow?

python run_exported.py my.onnx IMAGE...
"""

import json
import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this when it is imported.

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

session = onnxruntime.InferenceSession(sys.argv[1])
classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
[wanted] = session.get_inputs()
dtype, channels = wanted.type[7:-1].replace("float", "float32"), wanted.shape[2]
for path in sys.argv[2:]:
    image = ImageOps.exif_transpose(Image.open(path))
    if dtype == "uint8":  # Converting would clip a 16-bit image.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        image = image.convert("RGB" if channels == 3 else "L")
    probabilities, familiarity = session.run(None, {"image": np.atleast_3d(image).astype(dtype)})
    print(path, classes[probabilities.argmax()], probabilities.max(), familiarity, sep="\t")
