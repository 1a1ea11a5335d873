"""Plots as plain functions, which draw on the Matplotlib axes given, or on new ones."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fewatoms._arrays import Floats
from fewatoms._atomic import atomic_write

_MARKERS = "os^Dv"


def _or_new(axes: Axes | None) -> Axes:
    return axes or Figure((8, 5), dpi=120, layout="constrained").add_subplot()


def _percent(shares: Sequence[float | None]) -> Floats:
    return np.asarray(100 * np.array(shares, float))


def save_plot(axes: Axes, path: Path) -> None:
    with atomic_write(path) as stream:
        cast(Figure, axes.figure).savefig(stream, format=path.suffix.lower()[1:])


def plot_accuracy_lines(
    sizes: Sequence[float],
    lines: Mapping[str, Sequence[float | None]],
    label: str,
    axes: Axes | None = None,
) -> Axes:
    axes = _or_new(axes)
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
    axes, names, width = _or_new(axes), list(next(iter(series.values()))), 0.8 / len(series)
    for index, (label, values) in enumerate(series.items()):
        places = np.arange(len(names)) - 0.4 + width * (index + 0.5)
        axes.bar(places, _percent([values.get(name) for name in names]), width, label=label)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", parse_math=False)
    axes.set(ylabel="Accuracy, %", ylim=(0, 100))
    if len(series) > 1:
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(series))
    return axes


def plot_codes(codes: Floats, axes: Axes | None = None) -> Axes:
    """|A|, with a row for each query. Sort both sides by class to see the blocks."""
    axes, sizes = _or_new(axes), np.abs(codes)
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
    axes = _or_new(axes)
    axes.plot(
        np.arange(len(losses)) + 1,
        np.divide(losses, max(losses, default=1)),
        label="Loss, as a share of its largest",
    )
    axes.plot(list(accuracies), list(accuracies.values()), marker="o", label="Accuracy")
    axes.set(xlabel="Joint epoch", ylim=(0, 1.05))
    axes.legend()
    return axes
