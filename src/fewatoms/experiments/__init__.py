"""Comparing methods, and reproducing the papers."""

from fewatoms.experiments._compare import compare
from fewatoms.experiments._reproduce import reproduce
from fewatoms.experiments._reproduction import Picture, Table
from fewatoms.experiments._results import Comparison, Row
from fewatoms.experiments._splits import splits_as_json
from fewatoms.experiments._yardsticks import Logistic, Nearest, SupportVectors

__all__ = [
    "Comparison",
    "Logistic",
    "Nearest",
    "Picture",
    "Row",
    "SupportVectors",
    "Table",
    "compare",
    "reproduce",
    "splits_as_json",
]
