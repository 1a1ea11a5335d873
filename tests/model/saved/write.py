"""Saves a small model of each family that the current format lacks, with what it predicts.

Run it as ``pytest tests/model/saved/write.py``. A saved model is never replaced.
"""

import json
from pathlib import Path

import numpy as np

import fewatoms
from fewatoms._methods import METHODS
from fewatoms.model.storage import FORMAT_VERSION
from fewatoms.model.storage._kinds import KINDS
from fewatoms.model.storage._manifest import saved_fields

PLAIN = "src robust-src bsrc ksrc kcrc crc nrc lc-ksvd2 fddl dpl svm-ddpl ddl"
FAMILIES = {
    **{method: {"method": method} for method in PLAIN.split()},
    "kcrc-bounded": {"method": "kcrc", "params": {"max_atoms": 9}},
    "fddl-local": {"method": "fddl", "params": {"rule": "local"}},
    "thumbnails": {"method": "svgdl", "embed_thumbnails": True},
    "contrast": {"method": "procrc", "contrast": True},
    "autoencoder": {"method": "src", "encoder": "autoencoder"},
    "dsrc": {"method": "dsrc", "params": {"pretrain_epochs": 20, "detail_share": 0.3}},
    "dsrc-supervised": {"method": "dsrc-supervised", "params": {"epochs": 20, "augmentation": 1}},
    "dsdl": {"method": "dsdl", "params": {"pretrain_epochs": 10, "joint_epochs": 20}},
    "edges": {"method": "kcrc", "encoder": "edges"},
    "brightness": {"method": "crc"},
    "16-bit": {"method": "dpl"},
    "vectors": {"method": "kcrc"},
    "photos": {},
    "adapted": {"adapt": True},
}


def test_write(stripes, photo, tiny_network, rng, monkeypatch):
    (folder := Path(__file__).parent / str(FORMAT_VERSION)).mkdir(exist_ok=True)
    queries, probabilities = (
        dict(np.load(path)) if (path := folder / name).exists() else {}
        for name in ("queries.npz", "probabilities.npz")
    )
    images, labels = stripes([6, 6, 6], (8, 10, 3))
    special = {
        "16-bit": images[..., 0].astype(np.uint16) * 16,
        "brightness": (images * np.array([0, 0.3, 1])[labels, None, None, None]).astype(np.uint8),
        "vectors": images[..., 0].reshape(18, -1),
        "photos": np.stack([photo(label, rng, (48, 36)) for label in labels]),
    }
    for name in FAMILIES.keys() - queries.keys():
        samples, options = (
            special.get("photos" if name == "adapted" else name, images),
            FAMILIES[name],
        )
        options |= {"encoder": tiny_network} if samples is special["photos"] else {}
        options |= {"image_size": (8, 10)} if samples is images else {}
        with monkeypatch.context() as patch:
            if name == "adapted":  # An adaptation is kept only if it wins.
                patch.setattr("fewatoms.classifiers.Tuner.best_of", lambda *_: 1)
            model = fewatoms.train(samples[4:], labels[4:], **options)
        model.save(folder / f"{name}.fewatoms")
        queries[name] = samples[:4]
        probabilities[name] = [
            [*each.probabilities.values()] for each in model.predict(samples[:4])
        ]
        assert fewatoms.load(folder / f"{name}.fewatoms").classes == model.classes
    np.savez_compressed(folder / "queries.npz", **queries)
    np.savez_compressed(folder / "probabilities.npz", **probabilities)


def test_write_the_schema():
    schema = {
        "kinds": {tag: sorted(saved_fields(kind)) for tag, kind in KINDS.items()},
        "methods": {name: sorted(each.build({}).get_params()) for name, each in METHODS.items()},
    }
    path = Path(__file__).parent / str(FORMAT_VERSION) / "schema.json"
    path.write_text(json.dumps(schema, indent=1) + "\n", "utf-8")
    assert json.loads(path.read_text("utf-8")) == schema
