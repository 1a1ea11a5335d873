import io
import tracemalloc

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageEnhance

from fewatoms import data
from fewatoms.data._sketches import mixed_difference, shrunk, unmixed


def as_file(image, quality=85, **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(stream := io.BytesIO(), "JPEG", quality=quality, **options)
    return stream.getvalue()


def groups_of(samples, labels=None, is_photo=True):
    """The sets of rows that are taken for copies."""
    samples = samples if isinstance(samples, np.ndarray) else data.sample_array(samples)
    labels = np.zeros(len(samples), int) if labels is None else np.array(labels)
    form = data.ImageFormat(32, 32, 3, None) if is_photo else data.ImageFormat(16, 16, 1, None)
    images, _ = form.load(samples)
    origins = data.read_origins(
        data.Dataset("", samples, labels, labels), data.fingerprints(images)
    )
    links = data.near_copies(data.parts_of(data.sketch(images, is_photo)), origins, labels)
    members = data.group_members(data.linked_groups(len(samples), links))
    return [rows.tolist() for rows in members if len(rows) > 1]


@pytest.fixture
def scenes(rng):
    coarse = rng.integers(30, 200, (6, 6, 8, 3), np.uint8)
    return [Image.fromarray(each).resize((160, 120), Image.BICUBIC) for each in coarse]


def test_many_resized_and_recompressed_copies_are_found(scenes):
    files = [
        as_file(scene.resize((60 + 30 * n, 45 + 22 * n)), 50 + 5 * n)
        for scene in scenes
        for n in range(8)
    ]
    assert groups_of(files) == np.arange(48).reshape(6, 8).tolist()


def test_every_flip_and_quarter_turn_is_a_copy_but_only_under_the_same_label(scenes):
    square = [scene.resize((96, 96)) for scene in scenes[:2]]
    files = [
        as_file(each)
        for scene in square
        for each in (scene, *(scene.transpose(way) for way in Image.Transpose))
    ]
    assert groups_of(files) == np.arange(16).reshape(2, 8).tolist()
    assert groups_of(files, np.arange(16) % 8) == []


@pytest.mark.parametrize("stretch_first", [True, False])
def test_rotated_and_brightened_copies_are_found(scenes, rng, stretch_first):
    files = []
    for scene in scenes:
        files.append(as_file(scene))
        for source in (scene, scene.transpose(Image.Transpose.FLIP_LEFT_RIGHT)):
            source = source.resize((128, 128)) if stretch_first else source
            rotated = source.rotate(rng.uniform(-15, 15), Image.BILINEAR).resize((128, 128))
            files.append(as_file(ImageEnhance.Brightness(rotated).enhance(rng.uniform(0.8, 1.2))))
    assert groups_of(files) == np.arange(18).reshape(6, 3).tolist()


def test_a_shape_in_another_colour_or_brightness_is_no_copy_under_another_label(scenes):
    grey = np.asarray(scenes[0])[..., :1]
    colours = [(1, 0.2, 0.2), (0.2, 1, 0.2), (1, 1, 1), (0.5, 0.5, 0.5)]
    files = [as_file((grey * each).astype(np.uint8), 80 + n) for n, each in enumerate(colours)]
    assert groups_of(files, [0, 0, 1, 2]) == []


@pytest.mark.parametrize("per_site", [1, 2, 12])
@pytest.mark.parametrize("exposure", [0, 0.1])
def test_a_fixed_cameras_frames_are_no_copies(scenes, rng, per_site, exposure):
    frames = []
    for scene in scenes[:3]:
        for has_animal in [False, False, True] * per_site:
            frame = np.asarray(scene) * rng.uniform(1 - exposure, 1)
            if has_animal:
                top, left = rng.integers(0, 110, 2)
                frame[top : top + 8, left : left + 8] = 0
            frames.append(np.clip(frame + rng.normal(0, 2, frame.shape), 0, 255).astype(np.uint8))
    labels = [0, 0, 1] * 3 * per_site
    assert groups_of(np.array(frames), labels) == []
    copy = as_file(Image.fromarray(frames[2]).resize((320, 240)))
    assert groups_of([*map(as_file, frames), copy], [*labels, 1]) == [[2, len(frames)]]


def test_photos_taken_at_different_moments_are_no_copies(scenes):
    def taken(second, quality):
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = (
            f"2024:05:01 9:00:{second}"
        )
        return as_file(scenes[0], quality, exif=exif)

    assert groups_of([taken(10, 90), taken(10, 80)]) == [[0, 1]]
    assert groups_of([taken(10, 90), taken(11, 80)]) == []


def test_no_two_digits_are_copies(digits):
    assert groups_of(digits[2], digits[3], is_photo=False) == []


@pytest.mark.parametrize("noise", [0, 0.4, 3])
def test_blank_tiles_take_linear_memory(rng, noise):
    groups_of(np.zeros((2, 16, 16), np.uint8), is_photo=False)  # Imports take memory too.
    tiles = rng.normal(200, noise, (1500, 16, 16)).astype(np.uint8)
    tracemalloc.start()
    found = groups_of(tiles, is_photo=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == ([] if noise else [list(range(1500))])
    assert peak < 30e6


def test_sketches_give_the_difference_between_near_copies(rng):
    images = rng.uniform(0, 1, (1, 12, 12, 1)) + rng.normal(0, 0.005, (2, 12, 12, 1))
    first, second = data.parts_of(data.sketch(images, False))["whole"]["remainders"]
    one, other = ((each - each.mean()) / each.std() for each in images[..., 0])
    assert unmixed(mixed_difference(first, second)) == pytest.approx(one - other, abs=0.004)


def test_remainders_do_not_give_the_picture_away(digits):
    from sklearn.linear_model import RidgeCV

    images = np.concatenate([digits[0], digits[2]])[..., None] / 255
    remainders = data.parts_of(data.sketch(images, False))["whole"]["remainders"].reshape(500, -1)
    angles, pixels = remainders * (2 * np.pi / 256), images.reshape(500, -1)

    def explained(features):
        fitted = RidgeCV(np.logspace(-2, 5, 8)).fit(features[:400], pixels[:400])
        errors = np.square(fitted.predict(features[400:]) - pixels[400:]).sum()
        return 1 - errors / np.square(pixels[:400].mean(axis=0) - pixels[400:]).sum()

    assert explained(shrunk(images, 12).reshape(500, -1)) > 0.95
    assert explained(np.hstack([angles, np.cos(angles), np.sin(angles)])) < 0.02
