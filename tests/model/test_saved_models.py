"""A model of any format still does all that it did when it was saved."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose

import fewatoms

SAVED = Path(__file__).parent / "saved"
ADDS = "src robust-src bsrc ksrc kcrc kcrc-bounded crc nrc contrast autoencoder vectors photos"
EXPORTS = "kcrc kcrc-bounded crc dpl svm-ddpl thumbnails contrast dsdl 16-bit vectors photos"


def saved(names=None):
    paths = sorted(SAVED.glob("*/*.fewatoms"))
    chosen = [path for path in paths if names is None or path.stem in names.split()]
    return pytest.mark.parametrize(
        "path", chosen, ids=lambda path: f"{path.parent.name}-{path.stem}"
    )


def opened(path):
    """The model, some queries, and the probabilities that it gave them when it was saved."""
    queries, expected = (
        np.load(path.parent / name)[path.stem] for name in ("queries.npz", "probabilities.npz")
    )
    return fewatoms.load(path), queries, expected


def probabilities(results):
    return np.array([list(each.probabilities.values()) for each in results])


@saved()
def test_it_explains_and_can_be_saved_in_the_current_format(path, tmp_path):
    model, queries, expected = opened(path)
    model.save(tmp_path / "again")
    explanation = fewatoms.load(tmp_path / "again").explain(queries[0])
    leader = explanation.leaders[0]
    assert leader.label == model.classes[expected[0].argmax()]
    assert leader.probability == pytest.approx(expected[0].max(), abs=0.02)
    assert leader.examples or leader.atoms


@saved(f"{ADDS} adapted edges brightness")
def test_it_learns_a_new_class(path):
    model, queries, _ = opened(path)
    unlike = np.random.default_rng(0).integers(0, 256, queries.shape).astype(queries.dtype)
    larger = model.add(unlike, ["new"] * len(unlike))
    assert larger.classes == (*model.classes, "new")
    assert len(larger.record.samples) == len(model.record.samples) + len(unlike)
    assert {each.label for each in larger.predict(unlike)} == {"new"}


@saved(f"{EXPORTS} adapted edges brightness")
def test_its_export_predicts_as_it_did(path, tmp_path):
    model, queries, expected = opened(path)
    model.export(tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    [declared] = session.get_inputs()
    if declared.type == "tensor(float)":
        queries = queries.astype(np.float32)
    if len(declared.shape) > queries.ndim - 1:
        queries = queries[..., None].repeat(declared.shape[-1], axis=-1)
    found = [session.run(["probabilities"], {declared.name: query})[0] for query in queries]
    assert_allclose(found, expected, atol=0.03)


@saved("kcrc kcrc-bounded vectors photos dsrc")
def test_it_transduces(path):
    model, queries, expected = opened(path)
    found = probabilities(model.predict(queries, transductive=True))
    is_clear = expected.max(axis=1) > 0.7
    assert is_clear.any()
    assert (found.argmax(axis=1) == expected.argmax(axis=1))[is_clear].all()
    assert not np.array_equal(found, probabilities(model.predict(queries)))
