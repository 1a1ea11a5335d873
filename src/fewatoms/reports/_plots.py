"""Plots as plain functions, which draw on the Matplotlib axes given, or on new ones."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from fewatoms._arrays import Floats
from fewatoms.model import Evaluation, reliability
from fewatoms.reports._figures import as_users_text, or_new, shortened

_MARKERS = "os^Dv"


def _percent(shares: Sequence[float | None]) -> Floats:
    return np.asarray(100 * np.array(shares, float))


def plot_accuracy_lines(
    sizes: Sequence[float],
    lines: Mapping[str, Sequence[float | None]],
    label: str,
    axes: Axes | None = None,
) -> Axes:
    axes = or_new(axes)
    for index, (name, line) in enumerate(lines.items()):
        axes.plot(
            sizes, _percent(line), marker=_MARKERS[index // 10 % 5], label=name.replace("$", r"\$")
        )
    axes.set(xlabel=label, ylabel="Accuracy, %", xticks=sizes)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    return axes


def plot_accuracy_bars(
    series: Mapping[str, Mapping[str, float | None]], axes: Axes | None = None
) -> Axes:
    """A bar for each method in each series. The first series names the methods."""
    axes, names, width = or_new(axes), list(next(iter(series.values()))), 0.8 / len(series)
    for index, (label, values) in enumerate(series.items()):
        places = np.arange(len(names)) - 0.4 + width * (index + 0.5)
        axes.bar(places, _percent([values.get(name) for name in names]), width, label=label)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", **as_users_text())
    axes.set(ylabel="Accuracy, %", ylim=(0, 100))
    if len(series) > 1:
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(series))
    return axes


def plot_codes(codes: Floats, axes: Axes | None = None) -> Axes:
    """|A|, with a row for each query. Sort both sides by class to see the blocks."""
    axes, sizes = or_new(axes), np.abs(codes)
    axes.imshow(
        sizes,
        cmap="gray_r",
        vmax=np.quantile(sizes, 0.995) or None,
        aspect="auto",
        interpolation="nearest",
    )
    axes.set(xlabel="Training images, by class", ylabel="Test images, by class")
    return axes


def plot_convergence(
    losses: Sequence[float], accuracies: Mapping[int, float], axes: Axes | None = None
) -> Axes:
    axes = or_new(axes)
    axes.plot(
        np.arange(len(losses)) + 1,
        np.divide(losses, max(losses, default=1)),
        label="Loss, as a share of its largest",
    )
    axes.plot(list(accuracies), list(accuracies.values()), marker="o", label="Accuracy")
    axes.set(xlabel="Joint epoch", ylim=(0, 1.05))
    axes.legend()
    return axes


def plot_confusion(evaluation: Evaluation, axes: Axes | None = None) -> Axes:
    """Each true class's row shows where its samples went. New axes grow with the classes."""
    classes, counts = evaluation.confusion()
    side = min(4 + 0.13 * len(classes), 40)
    axes, names = or_new(axes, (side, side)), [shortened(name, 28) for name in classes]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    style = {"fontsize": 9 if len(classes) <= 25 else 6.5, **as_users_text()}
    axes.set_xticks(range(len(names)), names, rotation=90, **style)
    axes.set_yticks(range(len(names)), names, **style)
    for row, column in np.argwhere(counts).tolist():
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(
            column, row, str(counts[row, column]), ha="center", va="center", color=colour, **style
        )
    axes.set(xlabel="Predicted", ylabel="True class")
    return axes


def plot_calibration(evaluation: Evaluation, axes: Axes | None = None) -> Axes:
    """Accuracy against confidence. A larger dot has more samples."""
    axes = or_new(axes, (4.8, 3.6))
    claimed, found, counts = reliability(evaluation.confidences, evaluation.right)
    axes.plot([0, 100], [0, 100], "--", color="grey", label="Perfectly calibrated")
    axes.plot(100 * claimed, 100 * found, linewidth=1)
    axes.scatter(
        100 * claimed, 100 * found, 12 + 220 * counts / counts.max(), clip_on=False, zorder=3
    )
    axes.set(xlabel="Confidence, %", ylabel="Accuracy, %", xlim=(0, 104), ylim=(0, 104))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    return axes


def plot_accuracy_by_share(evaluation: Evaluation, axes: Axes | None = None) -> Axes:
    """The accuracy if only the most confident samples are answered."""
    axes = or_new(axes, (4.8, 3.6))
    right = evaluation.right[np.argsort(-evaluation.confidences, kind="stable")]
    answered = np.arange(len(right)) + 1
    axes.plot(100 * answered / len(right), 100 * right.cumsum() / answered)
    axes.set(xlabel="Images answered, most confident first, %", ylabel="Accuracy, %", xlim=(0, 100))
    axes.set_ylim(min(axes.get_ylim()[0], 95), 100.5)
    axes.grid(alpha=0.3)
    return axes
