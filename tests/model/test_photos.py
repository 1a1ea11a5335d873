import pickle
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import ExifTags, Image

import fewatoms
from fewatoms import InputError
from fewatoms._methods import METHODS
from fewatoms.data import PhotoFormat
from fewatoms.encoders.pretrained import EncoderSpec, PretrainedNetwork


@pytest.fixture
def train(tiny_network):
    return lambda *data, **options: fewatoms.train(*data, encoder=tiny_network, **options)


@pytest.fixture
def model(train, make_photos):
    return train(make_photos())


@pytest.fixture
def decoded(monkeypatch):
    """The samples that get encoded."""
    seen, read = [], PhotoFormat.read
    monkeypatch.setattr(PhotoFormat, "read", lambda self, s: seen.append(s) or read(self, s))
    return seen


def probabilities(model, inputs):
    return np.array([list(result.probabilities.values()) for result in model.predict(inputs)])


@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_every_method_works_on_a_pretrained_encoder(train, make_photos, tmp_path, method):
    model, new = train(make_photos(), method=method), make_photos("new", seed=1)
    model.save(tmp_path / "m")
    loaded = fewatoms.load(tmp_path / "m")
    assert (
        loaded.predict(new) == model.predict(new) == pickle.loads(pickle.dumps(model)).predict(new)
    )
    assert loaded.evaluate(new, transductive=method in ("auto", "dsrc")).accuracy == 1
    assert not loaded.holds_training_images


def test_the_file_names_no_folder_above_the_data(model, tmp_path):
    model.save(tmp_path / "m")
    assert zipfile.ZipFile(tmp_path / "m").namelist()[-1] == "encoder.onnx"
    content = (tmp_path / "m").read_bytes()
    assert b"0-00" not in content
    assert not any(text in content for text in (b"pytest", b"site-packages", b"photos/"))


def test_predicting_imports_no_heavy_library_and_needs_no_cache(model, tmp_path, monkeypatch):
    model.save(tmp_path / "m")
    monkeypatch.setenv("FEWATOMS_CACHE", str(tmp_path / "m"))
    program = (
        "import sys, fewatoms; print(fewatoms.load('m').predict('photos')[0].label,"
        "*sys.modules.keys() & {'torch', 'sklearn', 'numba', 'scipy', 'onnx'})"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).split() == [b"a"]


def test_a_photos_result_depends_on_neither_its_form_nor_its_neighbours(
    model, photo, rng, tmp_path
):
    (image := photo(1, rng, (700, 500))).save(tmp_path / "x.png")
    array = np.asarray(image)
    forms = [tmp_path / "x.png", image, array, array / 255, array.astype(np.uint16) * 257]
    found = probabilities(model, [photo(0, rng), *forms])[1:]
    assert_allclose(found, np.repeat(probabilities(model, array), 5, axis=0), atol=0.01)


def test_vectors_are_cached_by_content_and_preprocessing(train, make_photos, decoded, tmp_path):
    train(make_photos(seed=2))
    assert len(decoded) == 18
    train(shutil.move(tmp_path / "photos", tmp_path / "moved"))
    assert len(decoded) == 18
    train(tmp_path / "moved", grey=True)
    assert len(decoded) == 36


def test_every_unreadable_photo_is_named(train, make_photos):
    folder = make_photos()
    (folder / "a/empty.jpg").touch()
    (folder / "b/cut.jpg").write_bytes((folder / "b/0-00.jpg").read_bytes()[:900])
    with pytest.raises(InputError, match=r"(?s)2 of the inputs.*empty\.jpg.*cut\.jpg"):
        train(folder)


def test_evaluate_leaves_out_training_photos_and_their_copies(model, make_photos, tmp_path):
    new = make_photos("new", seed=1)
    shutil.copy(tmp_path / "photos/a/0-00.jpg", new / "a/same.jpg")
    Image.open(tmp_path / "photos/b/0-01.jpg").resize((240, 180)).save(new / "b/bigger.webp")
    result = model.evaluate(new)
    assert (result.n, result.n_in_training) == (18, 2)


@pytest.mark.parametrize("group_by", ["auto", "subfolder", r"^s\d+"])
def test_bursts_do_not_flatter_the_estimate(photo, rng, tmp_path, group_by):
    # The classes are arbitrary, so only another frame of the same burst can give one away.
    for burst in range(24):
        (folder := tmp_path / "photos" / "ab"[burst % 2] / str(burst)).mkdir(parents=True)
        scene = photo(0, rng, (130, 100))
        for frame in range(3):
            exif = Image.Exif()
            taken = f"2024:05:01 {burst:02}:00:{frame:02}"
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
            shifted = scene.crop((4 * frame, 0, 120 + 4 * frame, 90))
            shifted.save(folder / f"s{burst}-{frame}.jpg", exif=exif)
    options = {"encoder": "pixels", "method": "kcrc"}
    assert fewatoms.train(tmp_path / "photos", group_by="none", **options).estimate.accuracy > 0.95
    estimate = fewatoms.train(tmp_path / "photos", group_by=group_by, **options).estimate
    assert estimate.n_groups == 24
    assert estimate.interval[0] < 0.5 < estimate.interval[1]


@pytest.mark.parametrize("method", ["auto", "src", "nrc"])
def test_adding_equals_training_on_everything(
    train, make_photos, tmp_path, decoded, method, monkeypatch
):
    model = train(make_photos("old", "bc"), method=method)
    new, queries = make_photos("new", "abd", seed=1), make_photos("queries", "abcd", seed=3)
    shutil.copytree(tmp_path / "old/c", new / "c")
    everything = shutil.move(tmp_path / "old", tmp_path / "all")
    shutil.copytree(new, everything, dirs_exist_ok=True)
    decoded.clear()
    with monkeypatch.context() as patch:
        patch.setenv("FEWATOMS_CACHE", str(tmp_path / "empty"))
        added = model.add(new)
    assert len(decoded) == 18
    whole = train(everything, method=method)
    assert added.classes == tuple("abcd")
    assert added.estimate == whole.estimate
    assert_allclose(probabilities(added, queries), probabilities(whole, queries), atol=1e-4)


def test_a_correction_takes_effect_and_removals_wait_for_sync(model, train, make_photos, tmp_path):
    folder, notices = tmp_path / "photos", []
    (folder / "a/0-00.jpg").rename(folder / "b/moved.jpg")
    whole = train(folder)
    shutil.rmtree(folder / "c")
    corrected = model.add(folder, notify=notices.append)
    assert "Relabelling 1: b/moved.jpg (from a to b)." in notices
    assert_allclose(probabilities(corrected, folder), probabilities(whole, folder), atol=1e-6)
    synced = model.add(folder, sync=True, notify=notices.append)
    assert notices[-2].startswith("Removing 6")
    assert_allclose(probabilities(synced, folder), probabilities(train(folder), folder), atol=1e-6)
    with pytest.raises(InputError, match="would remove them all"):
        model.add(make_photos("new", seed=1), sync=True)


def test_one_known_class_with_subfolders_is_not_taken_for_a_wrapper(model, make_photos, tmp_path):
    make_photos("new/a", "bd", seed=1)
    assert model.add(tmp_path / "new").classes == model.classes


def test_one_new_class_with_subfolders_is_not_guessed_at(model, train, make_photos, tmp_path):
    make_photos("new/d", "ad", seed=1).joinpath("a").rename(tmp_path / "new/d/may")
    with pytest.raises(InputError, match="'d' could be one new class or hold several"):
        model.add(tmp_path / "new")
    make_photos("photos/a", "a", seed=2)
    by_subfolder = train(tmp_path / "photos", group_by="subfolder")
    assert by_subfolder.add(tmp_path / "new").classes == tuple("abcd")


def test_photos_far_outside_the_saved_range_are_refused(train, photo, rng):
    images = [np.asarray(photo(label, rng), np.uint16) * 16 for label in (0, 1)]
    with pytest.raises(InputError, match="far above 4095"):
        train(images, [0, 1]).add([images[0] * 16], [0])


def test_a_method_that_needs_the_old_images_says_so(train, make_photos):
    with pytest.raises(InputError, match="needs the old ones"):
        train(make_photos(), method="dpl").add(make_photos("new", seed=1))


def test_dinov2_on_real_photos(real_data):
    paths = sorted(real_data.glob("mushrooms/*/00[0-2][13579].jpg"))
    known, new = ([p for p in paths if (p.stem < "0010") == side] for side in (True, False))
    try:
        model = fewatoms.train(known, [path.parent.name for path in known])
    except InputError as error:
        if "huggingface.co" not in str(error):
            raise
        pytest.skip("DINOv2's weights cannot be downloaded")
    assert str(model.encoder.network) == "dinov2-small (1 or 2 of 6 views at 182 px, int8)"
    assert model.evaluate(new, [path.parent.name for path in new]).accuracy > 0.88
    assert all(r.unfamiliar for r in model.predict(real_data / "grocery/train/Kiwi"))


def test_an_accelerators_batches_give_each_photo_its_own_result(
    model, make_photos, tiny_network, monkeypatch
):
    new = make_photos("new", per_class=30, seed=5)
    (new / "b/bad.jpg").touch()
    expected, spec = model.predict(new), EncoderSpec(str(tiny_network))
    monkeypatch.setattr(PretrainedNetwork, "on", lambda self, *_: self.in_pytorch(spec, "cpu"))
    found = model.predict(new, device="cuda")
    assert [each.label for each in found] == [each.label for each in expected]
    assert_allclose(*([each.familiarity for each in own] for own in (found, expected)), atol=0.02)
