"""Which atoms made a class's score, taken from the very codes that a head scores by."""

from typing import NamedTuple

import numpy as np

from fewatoms._arrays import Floats, Ints, unit_rows
from fewatoms.scoring._coded import CodedHead, SupportedPairHead
from fewatoms.scoring._heads import Head, PairHead, ResidualHead
from fewatoms.scoring._kernel_head import KernelHead
from fewatoms.scoring._kernel_lasso import KernelLassoHead
from fewatoms.scoring._readouts import FisherReadout, LinearReadout, LocalFisherRule

_RESIDUAL = "minus the squared error of rebuilding the query from its weighted {}"


class Evidence(NamedTuple):
    """For one query, at unit length, and one class."""

    weights: Floats  # of the class's atoms
    atoms: Floats  # as vectors of the query's kind, at the lengths that the weights are for
    rows: Ints | None  # the training rows that the atoms are, or None if they were learned
    rule: str  # what the score is
    rebuilds: bool = True  # whether weights @ atoms stands for the query
    is_direct: bool = True  # whether the score is measured on that sum, with no kernel between


def evidence(head: Head, vector: Floats, label: int) -> Evidence:
    query = vector[None]
    match head:
        case KernelHead():
            rows = np.flatnonzero(head.sample_classes == label)
            weights, rule = head.codes(query, rows)[0], _RESIDUAL.format("images, under a kernel")
            if head.rule == "vote":
                nearest = 2 * (head.scores(query)[0, label] + 1) - weights.sum()
                rule = (
                    f"(its images' total weight + {nearest:.2f}) / 2 − 1, where {nearest:.2f} is "
                )
                rule += "the query's highest similarity to anything learned"
            return Evidence(weights, unit_rows(head.samples[rows]), rows, rule, is_direct=False)
        case KernelLassoHead():
            rows, weights = np.flatnonzero(head.classes == label), head.codes(query)[0]
            rule = _RESIDUAL.format("images, under a kernel" if head.kernel else "images")
            return Evidence(
                weights[rows], head.training_rows[rows], rows, rule, is_direct=not head.kernel
            )
        case ResidualHead():
            rows = np.flatnonzero(head.atom_classes == label)
            weights = head.codes(query).toarray()[0, rows]
            return Evidence(weights, head.atoms[rows], rows, _RESIDUAL.format("images"))
        case PairHead():
            own = head.atom_classes == label
            weights = head.analysis[own] @ unit_rows(query)[0]
            return Evidence(weights, head.synthesis[own], None, _RESIDUAL.format("atoms"))
        case SupportedPairHead():
            found = evidence(head.pairs, vector, label)
            return found._replace(rule=f"{found.rule}, plus a linear SVM's output")
        case CodedHead():
            return _coded_evidence(head, query, label)
    raise TypeError(f"{type(head).__name__} has no evidence to show")


def _coded_evidence(head: CodedHead, query: Floats, label: int) -> Evidence:
    codes, readout = head.coded(query).codes, head.readout
    code = (codes if isinstance(codes, np.ndarray) else codes.toarray())[0]
    if isinstance(readout, LinearReadout):
        atoms = head.front.inverse(head.atoms) if head.front else head.atoms
        rule = "the sum of what the atoms add to it, and a constant"
        return Evidence(code * readout.weights[label], atoms, None, rule, rebuilds=False)
    rows = np.flatnonzero(readout.atom_classes == label)
    rule = _RESIDUAL.format("images" if head.atoms_are_samples else "atoms")
    if isinstance(readout, FisherReadout | LocalFisherRule):
        rule += ", with a cost for an unusual code"
    elif readout.rule == "ratio":
        rule += ", against the size of those weights"
    elif readout.rule == "collaborative":
        rule = rule.replace("the query", "the whole code's result")
    return Evidence(code[rows], head.atoms[rows], rows if head.atoms_are_samples else None, rule)
