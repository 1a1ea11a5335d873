"""The commands, each as a whole process."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from performance.isolation import Finished, command
from photo_draws import photos
from PIL import Image
from protocols import print_table, race, verdict


def _linked(folder: Path, paths: list[Path]) -> Path:
    for path in paths:
        (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        (folder / path.parent.name / path.name).symlink_to(path.resolve())
    return folder


def _forget_vectors(cache: Path) -> None:
    for entry in cache.glob("vectors/*/*"):
        entry.unlink()


def every_command(data: Path) -> None:
    """On 48 photos with the encoder converted and no vector cached, and on ORL's 400 faces. Each
    is a second run. The target for `--help` is 0.3 s over a bare interpreter.
    """
    calls = [[sys.executable, "-c", ""], [sys.executable, "-m", "fewatoms", "--help"]]
    (bare, usage), _ = race([partial(subprocess.check_output, call) for call in calls], 5)
    genera, rows, compiled = data / "mushroom-genera", [], False
    photo = min(genera.glob("*/*"))
    with TemporaryDirectory() as name:
        folder = Path(name)
        faces = np.load(data / "orl.npz")
        for part, rest in (("faces", 0), ("others", 1)):
            np.savez(folder / part, **{key: faces[key][rest::2] for key in ("images", "labels")})
        known = _linked(folder / "known", list(photos(genera)[::2]))
        m, src, faces, others = (folder / n for n in ("m", "src", "faces.npz", "others.npz"))
        lines = {
            "`train`, 24 photos": ("train", known, "-o", m),
            "`predict`, one photo": ("predict", m, photo),
            "`predict`, 48 photos": ("predict", m, genera),
            "`evaluate`, 48 photos": ("evaluate", m, genera),
            "`evaluate --report`": ("evaluate", m, genera, "--report", folder / "r.html"),
            "`explain`": ("explain", m, photo, "-o", folder / "why.png"),
            "`add`, 24 photos": ("add", m, genera, "-o", folder / "more"),
            "`audit`, 48 photos": ("audit", genera),
            "`export`": ("export", m, "-o", folder / "m.onnx"),
            "`info`": ("info", m),
            "`methods`": ("methods",),
            "`train --method src`, 200 faces": ("train", faces, "--method", "src", "-o", src),
            "`predict`, `src`, one face": ("predict", src, photo),
            "`evaluate`, `src`, 200 faces": ("evaluate", src, others),
            "`compare`, three methods": (
                "compare",
                faces,
                "--methods=src,dpl,ksvd",
                "--fresh",
                "--no-yardsticks",
            ),
            "`demo`": ("demo",),
        }
        for title, line in lines.items():
            for _ in range(2):
                _forget_vectors(folder / "cache")
                finished = command(
                    *line, FEWATOMS_CACHE=str(folder / "cache"), NUMBA_DEBUG_CACHE="1"
                )
            compiled |= "data saved" in finished.output
            rows.append((title, f"{finished.seconds:.2f}", f"{finished.peak_bytes / 1e6:,.0f}"))
    print_table(("", "Seconds", "MB"), rows)
    print(
        f"\n`--help` takes {usage:.2f} s, and a bare interpreter {bare:.2f} s: "
        f"{verdict(usage - bare <= 0.3)}. Numba compiles nothing again: {verdict(not compiled)}."
    )


def ten_times(data: Path) -> None:
    """The target is at most 12 times as long, and for `predict` no more memory. The deep methods
    take fewer passes over a larger set.
    """
    svhn, rows = dict(np.load(data / "svhn.npz")), []

    def add_row(title: str, small: Finished, large: Finished) -> None:
        ratio = large.seconds / small.seconds
        rows.append((title, small, large, f"{ratio:.1f}×: {verdict(ratio <= 12)}"))

    with TemporaryDirectory() as name:
        folder, model = Path(name), Path(name, "m")
        cache = {"FEWATOMS_CACHE": str(folder / "cache")}
        few, many = (
            _linked(folder / f"every {n}", list(photos(data / "mushrooms")[:880:n]))
            for n in (10, 1)
        )
        command("train", few, "-o", model, **cache)
        for line in (("train", "-o", model), ("predict", model)):
            runs = []
            for each in (few, many):
                _forget_vectors(folder / "cache")
                runs.append(command(*line, each, **cache))
            add_row(f"`{line[0]}`, 88 photos", *runs)
        for method in ("dsrc", "dsrc-supervised", "dsdl", "odl", "dpl"):
            count, runs = 300 if method.startswith("ds") else 1000, []
            for size in (count, 10 * count):
                np.savez(folder / "digits", **{key: svhn[key][:size] for key in svhn})
                runs.append(
                    command("train", folder / "digits.npz", "--method", method, "-o", model)
                )
            add_row(f"`train --method {method}`, {count:,} SVHN digits", *runs)
        (files := folder / "files").mkdir()
        for index, image in enumerate(svhn["images"][:100]):
            Image.fromarray(image).save(folder / f"{index}.png")
        runs = []
        for start, stop in ((0, 50_000), (50_000, 500_000)):
            for index in range(start, stop):
                (files / f"{index}.png").hardlink_to(folder / f"{index % 100}.png")
            runs.append(command("predict", model, files, "--format", "csv"))
        add_row("`predict`, `dpl`, 50,000 files in one folder", *runs)
    print_table(("", "As given", "Ten times as many", "Time"), rows)
    print(f"\nThe first of the 500,000 results comes after {runs[1].first_line_seconds:.1f} s.")


def whole_usps(data: Path) -> None:
    """`dsrc --transductive` on 7,291 + 2,007 digits. The targets are 10 minutes and 3 GB."""
    with TemporaryDirectory() as folder:
        train = command(
            "train", data / "usps.npz", "--method", "dsrc", "-o", model := Path(folder, "m")
        )
        test = command("evaluate", model, data / "usps.npz", "--transductive", "--json")
    met = train.seconds + test.seconds <= 600 and max(train.peak_bytes, test.peak_bytes) <= 3e9
    accuracy = f"{json.loads(test.output)['accuracy']:.2%}"
    print_table(
        ("`train`", "`evaluate`", "Accuracy"), [(train, test, f"{accuracy}: {verdict(met)}")]
    )
