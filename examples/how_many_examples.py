"""How many examples a class does each method need? Writes shots.png."""

from pathlib import Path

from sklearn.datasets import load_digits

import fewatoms
from fewatoms import reports

digits, shots, methods = load_digits(), [1, 3, 10, 30], ["src", "kcrc", "dpl"]
rows = fewatoms.compare(
    digits.images / 16, digits.target, methods=methods, shots=shots, repeats=2, yardsticks=False
).rows()
lines = {name: [row.accuracy for row in rows if row.method == name] for name in methods}
reports.save_plot(reports.plot_accuracy_lines(shots, lines, "Examples a class"), Path("shots.png"))
for name, line in lines.items():
    print(name, *(f"{accuracy:.1%}" for accuracy in line), sep="\t")
