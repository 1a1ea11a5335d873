"""What people do today: DINOv2-small's class token through timm, and logistic regression.

As a program, it goes from a training folder to predictions for a test folder.
"""

import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from PIL import Image
from sklearn.linear_model import LogisticRegression


@cache
def network_and_transform() -> tuple[Any, Any]:
    network = timm.create_model("vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=224)
    # DINOv2's own crop. timm's default, the whole square, is 5 points worse on groceries.
    wanted = {"input_size": (3, 224, 224), "crop_pct": 0.875}
    config = timm.data.resolve_data_config(wanted, model=network)
    return network, timm.data.create_transform(**config)


def features(paths: list[Path]) -> NDArray[Any]:
    """At 224 px, centre crop, float32, in batches of 16."""
    network, prepare = network_and_transform()
    batches = []
    with torch.inference_mode():
        for start in range(0, len(paths), 16):
            images = [
                prepare(Image.open(path).convert("RGB")) for path in paths[start : start + 16]
            ]
            batches.append(network.eval()(torch.stack(images)).numpy())
    return np.concatenate(batches)


def fit(vectors: NDArray[Any], labels: Any) -> LogisticRegression:
    return LogisticRegression(max_iter=1000).fit(vectors, labels)


if __name__ == "__main__":
    train, test = (sorted(Path(folder).glob("*/*.jpg")) for folder in sys.argv[1:])
    vectors = features(train + test)
    classifier = fit(vectors[: len(train)], [path.parent.name for path in train])
    print(*classifier.predict(vectors[len(train) :]), sep="\n")
