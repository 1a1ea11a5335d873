"""Drawing results."""

from fewatoms.reports._plots import (
    plot_accuracy_bars,
    plot_accuracy_lines,
    plot_codes,
    plot_convergence,
    save_plot,
)

__all__ = [
    "plot_accuracy_bars",
    "plot_accuracy_lines",
    "plot_codes",
    "plot_convergence",
    "save_plot",
]
