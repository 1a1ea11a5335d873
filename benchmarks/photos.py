"""The photo default against DINOv2 with logistic regression: errors and trust."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import photo_baseline
from numpy.typing import NDArray
from photo_draws import CASES, Draw, Paths, draws, labels_of, photos, pools
from protocols import parser, print_machine, print_table, verdict
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import fewatoms
from fewatoms.encoders.pretrained import COLOUR_FEATURES

FEWER_ERRORS = {"mushrooms": 0.30, "grocery": 0.55}
FEWER_ERRORS_WITH_BASE = 0.5
AUROC_LEAD, CALIBRATION_ERROR, COVERAGE, LARGE_SPLIT_ACCURACY = 0.08, 0.05, 0.87, 0.98
Baseline = Callable[[Paths], NDArray[Any]]


def train(paths: Paths, **options: Any) -> fewatoms.Model:
    return fewatoms.train(list(paths), labels_of(paths), **options)


def right(model: fewatoms.Model, paths: Paths, **options: Any) -> NDArray[np.bool_]:
    return np.array([r.label for r in model.predict(list(paths), **options)]) == labels_of(paths)


def regression_on_views(model: fewatoms.Model, draw: Draw) -> float:
    """Each view a training row, and the mean of a query's views. At the baseline's scale."""
    width = model.encoder.network.width

    def views(paths: Paths) -> NDArray[Any]:
        rows = model.encoder.load(paths, False).samples[:, :-COLOUR_FEATURES]
        return 45 * rows.reshape(len(paths), -1, width)

    known = views(draw.train)
    fitted = photo_baseline.fit(
        known.reshape(-1, width), labels_of(draw.train).repeat(known.shape[1])
    )
    return fitted.score(views(draw.test).mean(axis=1), labels_of(draw.test))


def accuracies(draw: Draw, baseline: Baseline) -> dict[str, float]:
    model = train(draw.train)
    regression = photo_baseline.fit(baseline(draw.train), labels_of(draw.train))
    others = {
        "Default without colour": {"params": {"colour_weight": 0}},
        "Default with `--views 1`": {"views": 1},
        "`--encoder dinov2-base`": {"encoder": "dinov2-base"},
        "`--encoder mobilenet`": {"encoder": "mobilenet"},
        **{
            f"`{m}` on `dinov2-small`": {"method": m, "encoder": "dinov2-small"}
            for m in ("dsrc", "dsdl")
        },
    }
    return {
        "Baseline": regression.score(baseline(draw.test), labels_of(draw.test)),
        "Logistic regression on our views": regression_on_views(model, draw),
        "Default": right(model, draw.test).mean(),
        "Default, `--transductive`": right(model, draw.test, transductive=True).mean(),
        **{name: right(train(draw.train, **how), draw.test).mean() for name, how in others.items()},
    }


def unknown_classes(draw: Draw, baseline: Baseline, seed: int) -> dict[str, float]:
    classes = np.random.default_rng(seed).permutation(np.unique(labels_of(draw.train)))
    kept = classes[round(0.3 * len(classes)) :]
    known, is_known = (
        draw.train[np.isin(labels_of(draw.train), kept)],
        np.isin(labels_of(draw.test), kept),
    )
    regression = photo_baseline.fit(baseline(known), labels_of(known))
    tops = regression.predict_proba(baseline(draw.test)).max(axis=1)
    results = train(known).predict(list(draw.test))
    return {
        "AUROC, baseline": roc_auc_score(is_known, tops),
        "AUROC, `familiarity`": roc_auc_score(is_known, [r.familiarity for r in results]),
        "Unknown photos called unfamiliar": np.array([r.unfamiliar for r in results])[
            ~is_known
        ].mean(),
    }


def calibration_error(results: Sequence[fewatoms.Prediction], truth: NDArray[Any]) -> float:
    """Expected, over ten bins of equal width."""
    confidences = np.array([r.confidence for r in results])
    gaps = confidences - (np.array([r.label for r in results]) == truth)
    return abs(np.bincount(np.minimum(10 * confidences, 9).astype(int), gaps)).sum() / len(truth)


def trust(draw: Draw, **options: Any) -> dict[str, float]:
    model, truth = train(draw.train, **options), labels_of(draw.test)
    results = model.predict(list(draw.test))
    accuracy, (low, high) = right(model, draw.test).mean(), model.estimate.interval
    return {
        "Calibration error": calibration_error(results, truth),
        "Calibration error, transductive": calibration_error(
            model.predict(list(draw.test), transductive=True), truth
        ),
        "Coverage of `plausible`": np.mean(
            [t in r.plausible for r, t in zip(results, truth, strict=True)]
        ),
        "More than one class plausible": np.mean([len(r.plausible) > 1 for r in results]),
        "Ordinary photos called unfamiliar": np.mean([r.unfamiliar for r in results]),
        "Estimate": model.estimate.accuracy,
        "Estimate minus test accuracy": model.estimate.accuracy - accuracy,
        "Draws with test accuracy inside the interval": low <= accuracy <= high,
    }


def skewed_queries(draw: Draw, seed: int) -> dict[str, float]:
    """Self-training must not rely on the queries covering the classes."""
    model, labels = train(draw.train), labels_of(draw.test)
    classes = np.random.default_rng(seed).permutation(np.unique(labels))
    queries = draw.test[np.isin(labels, classes[: len(classes) // 5])]
    return {
        "A fifth of the classes as queries": right(model, queries).mean(),
        "The same, `--transductive`": right(model, queries, transductive=True).mean(),
    }


def tabulate(
    measure: Callable[[Draw, int], dict[str, float]], cases: list[list[Draw]]
) -> dict[str, list[float]]:
    means = defaultdict(list)
    for case in cases:
        runs = [measure(draw, seed) for seed, draw in enumerate(case)]
        for row in runs[0]:
            means[row].append(float(np.mean([run[row] for run in runs])))
    rows = [(row, *(f"{100 * value:.1f}" for value in values)) for row, values in means.items()]
    print_table(["%", *(f"{name} {shots}" for name, shots in CASES)], rows)
    print()
    return means


def large_split(data: Path, baseline: Baseline, count: int) -> tuple[float, float]:
    """60% for training and 20% for testing. Nothing is tuned on the other 20%."""
    paths, found = photos(data / "mushrooms"), []
    for seed in range(count):
        known, test = train_test_split(
            paths, train_size=0.6, test_size=0.2, stratify=labels_of(paths), random_state=seed
        )
        regression = photo_baseline.fit(baseline(known), labels_of(known))
        found.append(
            [regression.score(baseline(test), labels_of(test)), right(train(known), test).mean()]
        )
    return tuple(np.mean(found, axis=0))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--draws", type=int, default=10)
    options = arguments.parse_args()
    print_machine()
    paths = [path for name in FEWER_ERRORS for pool in pools(options.data, name) for path in pool]
    vectors = dict(zip(paths, photo_baseline.features(paths), strict=True))

    def baseline(some: Paths) -> NDArray[Any]:
        return np.stack([vectors[path] for path in some])

    cases = [draws(options.data, name, shots, options.draws) for name, shots in CASES]
    repeated = [case * (options.draws // len(case)) for case in cases]
    accuracy = tabulate(lambda draw, _: accuracies(draw, baseline), cases)
    unknown = tabulate(lambda draw, seed: unknown_classes(draw, baseline, seed), repeated)
    trusted = tabulate(lambda draw, _: trust(draw), cases)
    print("With --group-by none:\n")
    tabulate(lambda draw, _: trust(draw, group_by="none"), cases)
    tabulate(skewed_queries, repeated)

    for case, (name, shots) in enumerate(CASES):
        fewer = {
            row: 1 - (1 - accuracy[row][case]) / (1 - accuracy["Baseline"][case])
            for row in accuracy
        }
        lead = unknown["AUROC, `familiarity`"][case] - unknown["AUROC, baseline"][case]
        checks = [
            ("fewer errors", fewer["Default"], fewer["Default"] >= FEWER_ERRORS[name]),
            ("AUROC lead", lead, lead >= AUROC_LEAD),
            (
                "calibration error",
                error := trusted["Calibration error"][case],
                error <= CALIBRATION_ERROR,
            ),
            ("coverage", share := trusted["Coverage of `plausible`"][case], share >= COVERAGE),
        ]
        if name == "mushrooms":
            share = fewer["`--encoder dinov2-base`"]
            checks.append(("fewer errors with base", share, share >= FEWER_ERRORS_WITH_BASE))
        print(
            f"{name} {shots}:",
            "; ".join(f"{what} {x:.1%} {verdict(met)}" for what, x, met in checks),
        )
    theirs, ours = large_split(options.data, baseline, options.draws)
    print(
        f"mushrooms 6:2:2: {ours:.2%} {verdict(ours >= LARGE_SPLIT_ACCURACY)}, against {theirs:.2%}"
    )


if __name__ == "__main__":
    main()
