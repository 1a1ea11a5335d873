"""Comparing methods, and reproducing the papers."""

from fewatoms.experiments._compare import compare
from fewatoms.experiments._reproduce import reproduce
from fewatoms.experiments._reproduction import Picture, Table
from fewatoms.experiments._results import Comparison, Row
from fewatoms.experiments._splits import splits_as_json

__all__ = [
    "Comparison",
    "Picture",
    "Row",
    "Table",
    "compare",
    "reproduce",
    "splits_as_json",
]
