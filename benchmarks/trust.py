"""Whether the estimate and the plausible classes are true, on ordinary data and on awkward data.

Each scenario is drawn many times. The truth is a model's accuracy on images that it never saw.
"""

import shutil
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from photo_draws import labels_of, photos
from PIL import ExifTags, Image
from protocols import parser, print_table

import fewatoms

Generator = np.random.Generator
Outcome = tuple[fewatoms.Model, Any, Any]  # a model, new images and their labels
Scenario = Callable[[Generator, Path], Outcome]  # given an empty folder
MIN_HELD, MIN_COVERAGE = 0.9, 0.8


def deal(labels: Any, rng: Generator, *counts: Any) -> list[Any]:
    """Rows for each count. A count is one number for every class, or one for each of a few."""
    members = {
        label: rng.permutation(np.flatnonzero(labels == label)) for label in np.unique(labels)
    }
    hands = []
    for count in counts:
        wanted = count if isinstance(count, dict) else dict.fromkeys(members, count)
        hands.append(np.concatenate([members[label][:n] for label, n in wanted.items()]))
        members |= {label: members[label][n:] for label, n in wanted.items()}
    return hands


@cache
def digits(data: Path) -> tuple[Any, Any]:
    arrays = np.load(data / "usps.npz")
    return arrays["images"], arrays["labels"].astype(str)


def ordinary_photos(folder: Path, shots: int, rng: Generator, _: Path) -> Outcome:
    labels = labels_of(paths := photos(folder))
    known, new = deal(labels, rng, shots, 30)
    return fewatoms.train(paths[known], labels[known]), paths[new], labels[new]


def ordinary_digits(data: Path, method: str, shots: int, rng: Generator, _: Path) -> Outcome:
    images, labels = digits(data)
    known, new = deal(labels, rng, shots, 100)
    return fewatoms.train(images[known], labels[known], method=method), images[new], labels[new]


def rare_class(data: Path, count: int, rng: Generator, _: Path) -> Outcome:
    images, labels = digits(data)
    known, new = deal(labels, rng, {"3": 200, "5": count}, {"3": 600, "5": 3 * count})
    return fewatoms.train(images[known], labels[known], method="kcrc"), images[new], labels[new]


def sorting_loop(folder: Path, corrects: bool, rng: Generator, work: Path) -> Outcome:
    """Three rounds of sort and add. A person mends each mistake and places 20, or does not."""
    labels = labels_of(paths := photos(folder))
    known, new, pile = deal(labels, rng, 5, 15, 20)
    (roll := work / "roll").mkdir()
    truth = {f"{row}.jpg": labels[row] for row in pile}
    for row in pile:
        shutil.copy(paths[row], roll / f"{row}.jpg")
    model, folders = fewatoms.train(paths[known], labels[known]), work / "sorted"
    for _ in range(3):
        model.predict(roll, sort_into=folders)
        placed = sorted(folders.glob("[!_]*/*.jpg"))
        parked = rng.permutation(sorted(folders.glob("_*/**/*.jpg")))
        for path in [*placed, *parked[:20]] if corrects else ():
            (folders / truth[path.name]).mkdir(exist_ok=True)
            path.rename(folders / truth[path.name] / path.name)
        if placed or corrects:
            model = model.add(folders)
    return model, paths[new], labels[new]


def jpeg_copies(data: Path, rng: Generator, work: Path) -> Outcome:
    """Each small image also as a JPEG, and then an ``add`` that adds nothing."""
    images, labels = digits(data)
    known, new = deal(labels, rng, 4, 100)
    for row in known:
        (work / labels[row]).mkdir(exist_ok=True)
        for suffix in ("png", "jpg"):
            Image.fromarray(images[row]).save(work / labels[row] / f"{row}.{suffix}", quality=95)
    return fewatoms.train(work, method="kcrc").add(work), images[new], labels[new]


def burst_with_a_pause(data: Path, rng: Generator, work: Path) -> Outcome:
    """Twelve different things of each class, shot 10 s apart, with one pause."""
    images, labels = digits(data)
    known, new = deal(labels, rng, 12, 100)
    pause = rng.integers(1, 12)
    for index, row in enumerate(known):
        exif, moment = (
            Image.Exif(),
            1.7e9 + 10 * index + 100 * (index // 12 + (index + pause) // 12),
        )
        taken = time.strftime("%Y:%m:%d %H:%M:%S", time.gmtime(moment))
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        (work / labels[row]).mkdir(exist_ok=True)
        Image.fromarray(images[row]).save(work / labels[row] / f"{row}.png", exif=exif)
    return fewatoms.train(work, method="kcrc"), images[new], labels[new]


def dark_and_bright(rng: Generator, _: Path) -> Outcome:
    def draw(count: int) -> tuple[Any, Any]:
        labels = np.arange(count) % 3
        levels = np.array([0, 60, 200])[labels] + rng.normal(0, 25, count) * (labels > 0)
        images = levels[:, None, None] + rng.normal(0, 3, (count, 16, 16))
        return images.clip(0, 255).astype(np.uint8), labels

    return fewatoms.train(*draw(45), method="kcrc"), *draw(600)


class Variations:
    """Changed versions of real photos. Each is written once, so that it is encoded once."""

    def __init__(self, folder: Path, store: Path) -> None:
        self._store, self._grids = store, photos(folder)[::3]
        self._labels = labels_of(self._grids)

    def _file(self, row: int, name: str, change: Callable[[Image.Image, Generator], Any]) -> Path:
        if not (path := self._store / name).exists():
            rng = np.random.default_rng(list(name.encode()))
            change(Image.open(self._grids[row]), rng).save(path, quality=90)
        return path

    def augmented_copies(self, rng: Generator, _: Path) -> Outcome:
        """Three mirrored and turned copies of each photo, named as Roboflow names them."""

        def turn(image: Image.Image, own: Generator) -> Image.Image:
            return image.transpose(own.integers(7)).rotate(own.uniform(-15, 15))

        known, new = deal(self._labels, rng, 4, 10)

        def copies(rows: Any, count: int) -> list[Path]:
            names = [
                (row, f"{row}_jpg.rf.{row * 3 + n:032x}.jpg") for row in rows for n in range(count)
            ]
            return [self._file(row, name, turn) for row, name in names]

        model = fewatoms.train(copies(known, 3), self._labels[known].repeat(3))
        return model, copies(new, 1), self._labels[new]

    def before_and_after(self, rng: Generator, _: Path) -> Outcome:
        """Each scene as it is, and darker."""

        def darken(image: Image.Image, _: Generator) -> Image.Image:
            return image.point(lambda value: 0.6 * value)

        def pairs(rows: Any) -> tuple[list[Path], list[str]]:
            dusk = [self._file(row, f"dusk-{row}.jpg", darken) for row in rows]
            return [*self._grids[rows], *dusk], ["day"] * len(rows) + ["dusk"] * len(rows)

        order = rng.permutation(len(self._grids))
        return fewatoms.train(*pairs(order[:12])), *pairs(order[12:])

    def fixed_cameras(self, rng: Generator, _: Path) -> Outcome:
        """Six sites, with a small thing in half of the frames. New frames are theirs too."""

        def shoot(is_empty: bool, image: Image.Image, own: Generator) -> Image.Image:
            if not is_empty:
                thing = Image.open(self._grids[own.integers(len(self._grids))]).resize((48, 48))
                image.paste(thing, tuple(own.integers(0, min(image.size) - 48, 2).tolist()))
            frame = np.asarray(image) * own.uniform(0.9, 1) + own.normal(
                0, 3, (*image.size[::-1], 3)
            )
            return Image.fromarray(frame.clip(0, 255).astype(np.uint8))

        sites, order = 11 * rng.permutation(8)[:6], rng.permutation(10)

        def frames(numbers: Any) -> tuple[list[Path], list[str]]:
            shots = [(s, c, n) for s in sites for c in ("empty", "animal") for n in numbers]
            files = [
                self._file(s, f"{s}{c}{n}.jpg", partial(shoot, c == "empty")) for s, c, n in shots
            ]
            return files, [label for _, label, _ in shots]

        return fewatoms.train(*frames(order[:3])), *frames(order[3:])


def scenarios(data: Path, store: Path) -> Iterator[tuple[str, Scenario]]:
    for name in ("blood", "coffee", "aerial", "trash", "sparrows", "terriers"):
        for shots in (2, 5, 10):
            yield f"{name}, {shots} a class", partial(ordinary_photos, data / name, shots)
    for method, shots in (("kcrc", 3), ("kcrc", 30), ("src", 10), ("crc", 10)):
        yield f"USPS, {shots} a class, `{method}`", partial(ordinary_digits, data, method, shots)
    for count in (2, 4, 8):
        yield f"A class of {count} beside one of 200", partial(rare_class, data, count)
    for name in ("blood", "aerial"):
        yield f"Sorting {name}, corrected", partial(sorting_loop, data / name, True)
        yield f"Sorting {name}, never corrected", partial(sorting_loop, data / name, False)
    yield "JPEG copies, and an empty `add`", partial(jpeg_copies, data)
    yield "A burst with a pause", partial(burst_with_a_pause, data)
    yield "Black, dark and bright", dark_and_bright
    variations = Variations(data / "aerial", store)
    yield "Mirrored and turned copies", variations.augmented_copies
    yield "Before and after", variations.before_and_after
    yield "Fixed cameras", variations.fixed_cameras


def measure(scenario: Scenario, n_draws: int) -> list[float]:
    """Means over the draws: estimate, truth, interval's width, held, worst coverage, sure."""
    figures, covered = [], dict[str, list[bool]]()
    for seed in range(n_draws):
        with TemporaryDirectory() as work:
            model, images, labels = scenario(np.random.default_rng(seed), Path(work))
        tested, (low, high) = model.evaluate(images, labels), model.estimate.interval
        sure = np.mean([not each.unsure for each in tested.predictions])
        truth = tested.accuracy
        figures.append([model.estimate.accuracy, truth, high - low, low <= truth <= high, sure])
        for label, each in zip(tested.dataset.require_labels(), tested.predictions, strict=True):
            covered.setdefault(label, []).append(label in each.plausible)
    *means, sure = np.mean(figures, axis=0)
    return [*means, min(map(np.mean, covered.values())), sure]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--draws", type=int, default=40)
    arguments.add_argument("--only", default="", help="a part of the scenarios' names")
    options, short = arguments.parse_args(), []

    held: list[float] = []

    def rows(store: Path) -> Iterator[list[str]]:
        for name, scenario in scenarios(options.data, store):
            if options.only in name:
                figures = measure(scenario, options.draws)
                held.append(figures[3])
                if figures[4] < MIN_COVERAGE:
                    short.append(name)
                yield [name, *(f"{100 * figure:.0f}" for figure in figures)]

    header = (
        "%",
        "Estimate",
        "Truth",
        "Interval's width",
        "Truth inside",
        "Worst coverage",
        "Sure",
    )
    with TemporaryDirectory() as store:
        print_table(header, rows(Path(store)))
    # One scenario's draws are too few to judge by, and its truth is itself measured on a sample.
    print(f"\nThe truth is inside the interval in {np.mean(held):.0%} of all draws.")
    if np.mean(held) < MIN_HELD:
        raise SystemExit("The interval is too narrow.")
    if short:
        raise SystemExit(f"A class's coverage falls short in: {'; '.join(short)}")


if __name__ == "__main__":
    main()
