import numpy as np
import pytest
from PIL import ExifTags, Image

from fewatoms import data
from fewatoms.data._groups import number_bursts
from fewatoms.data._pairs import find_twins


def partition(groups):
    return sorted(rows.tolist() for rows in data.group_members(groups))


def sittings(times, labels):
    bursts = number_bursts(np.array(times), np.array(labels))
    groups, single = data.join_sessions(np.arange(len(labels)), np.array(labels), bursts, None)
    return partition(groups), single


def test_bursts_are_joined_within_a_class():
    found = sittings([100, 110, 135, 900, 0, 0, 105, 2000], [0] * 6 + [1] * 2)
    assert found == ([[0, 1, 2], [3], [4], [5], [6], [7]], [])


@pytest.mark.parametrize("last", [5, 900])
def test_a_class_shot_mostly_in_one_sitting_stays_testable_and_is_named(last):
    found = sittings([1, 2, 3, 4, last, 50, 500, 501], [0] * 5 + [1] * 3)
    assert found == ([[0], [1], [2], [3], [4], [5], [6, 7]], [0])


def test_twins_are_found_only_in_paired_data(rng):
    scenes, labels, alone = rng.normal(size=(12, 60)), np.arange(24) % 2, np.arange(24)
    for noise in (0.2, 1.0):  # The looser pairs show only by being wrong more often than chance.
        pairs = scenes.repeat(2, axis=0) + rng.normal(0, noise, (24, 60))
        rows, twins = find_twins(pairs, labels, alone).T
        assert (twins == rows ^ 1).sum() >= 22
    for width in (2, 60):
        assert not len(
            find_twins(rng.normal(size=(200, width)), np.arange(200) % 2, np.arange(200))
        )


def test_look_alikes_are_joined(rng):
    scenes = rng.normal(size=(8, 50)).repeat(2, axis=0) + rng.normal(0, 0.1, (16, 50))
    groups, _ = data.join_sessions(np.arange(16), np.arange(16) // 8, np.arange(16), scenes)
    assert partition(groups) == np.arange(16).reshape(8, 2).tolist()


@pytest.mark.parametrize(
    ("text", "seconds"), [("1970:01:02 00:00:05", 86405), ("0000:00:00 00:00:00", 0), (None, 0)]
)
def test_capture_time(tmp_path, text, seconds):
    exif = Image.Exif()
    if text:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = text
    Image.new("RGB", (4, 4)).save(tmp_path / "a.jpg", exif=exif)
    assert data.capture_time(tmp_path / "a.jpg") == seconds


def test_groups_can_be_stated_by_subfolder_or_name(tmp_path):
    for name in ("a/one/x_1", "a/one/y_2", "a/x_3", "b/one/x_1", "b/other"):
        (path := tmp_path / f"{name}.jpg").parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    dataset = data.read_path(tmp_path)
    assert data.stated_groups(dataset, "subfolder").tolist() == ["a/one", "a/one", "", "b/one", ""]
    assert data.stated_groups(dataset, r"(.+)_\d").tolist() == ["a/x", "a/y", "a/x", "b/x", ""]
