"""Whether ``audit`` finds labels that were switched at random, and resized copies."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from photo_draws import labels_of, photos
from PIL import Image
from protocols import parser, print_machine, print_table, verdict

import fewatoms

SWITCHED, INSPECTED, TARGET = 0.05, 0.10, 0.90
COPIES = [(0.15, 75), (0.3, 50), (0.5, 85), (0.8, 30), (1.5, 90)]  # scale and JPEG quality


def switched_found(paths: np.ndarray, seed: int) -> tuple[float, int]:
    rng = np.random.default_rng(seed)
    classes, labels = np.unique(labels_of(paths), return_inverse=True)
    switched = rng.choice(len(paths), round(SWITCHED * len(paths)), replace=False)
    labels[switched] = (labels[switched] + rng.integers(1, len(classes), len(switched))) % len(
        classes
    )
    suspects = fewatoms.audit(paths, classes[labels]).suspect_labels
    worst = {each.input for each in suspects[: round(INSPECTED * len(paths))]}
    return float(np.mean([f"input[{row}]" in worst for row in switched])), len(suspects)


def copies_found(paths: np.ndarray) -> tuple[int, int, int]:
    rows = np.random.default_rng(0).choice(len(paths), 100, replace=False)
    with TemporaryDirectory() as folder:
        copies = [Path(folder, f"{row}.jpg") for row in rows]
        for number, (row, copy) in enumerate(zip(rows, copies, strict=True)):
            (scale, quality), image = COPIES[number % len(COPIES)], Image.open(paths[row])
            image.resize([round(scale * side) for side in image.size]).save(copy, quality=quality)
        found = fewatoms.audit([*paths, *copies], labels_of([*paths, *paths[rows]])).duplicates
    planted = [{f"input[{row}]", f"input[{len(paths) + n}]"} for n, row in enumerate(rows)]
    n_found = sum(any(pair <= set(names) for names in found) for pair in planted)
    return n_found, len(planted), sum(set(names) not in planted for names in found)


def main() -> None:
    data = parser(__doc__).parse_args().data
    print_machine()
    rows = []
    for name in ("mushrooms", "grocery/train"):
        paths = photos(data / name)
        shares, counts = zip(*(switched_found(paths, seed) for seed in range(10)), strict=True)
        found, planted, others = copies_found(paths)
        rows.append(
            (
                name,
                f"{np.mean(shares):.1%} ({min(shares):.1%}): {verdict(min(shares) >= TARGET)}",
                f"{np.mean(counts):.0f} of {len(paths)}",
                f"{found} of {planted}: {verdict(found == planted)}",
                others,
            )
        )
    print_table(("", "Switched labels found (worst)", "Suspects", "Copies found", "Others"), rows)


if __name__ == "__main__":
    main()
