"""The head that most methods end in: a dictionary, a way to code and a way to read the code."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewatoms._arrays import Floats, unit_rows
from fewatoms._runtime.cache import PicklesFields
from fewatoms._runtime.threads import blocks, parallel_map
from fewatoms.scoring._coders import Code, Coded, Coder, DenseLayers, LassoCoder, PursuitCoder
from fewatoms.scoring._heads import PairHead, check_classes, unless_blank
from fewatoms.scoring._readouts import LinearReadout, LocalFisherRule, Readout


@dataclass(frozen=True, eq=False)
class CodedHead(PicklesFields):
    atoms: Floats
    coder: Coder | LocalFisherRule
    readout: Readout
    atoms_are_samples: bool = False  # the training rows, at unit length
    front: DenseLayers | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.readout, LinearReadout):
            check_classes(self.atoms, self.readout.atom_classes)

    @property
    def n_classes(self) -> int:
        return self.readout.n_classes

    @property
    def n_features(self) -> int:
        return int((*(self.front.projections if self.front else ()), self.atoms)[0].shape[1])

    @property
    def training_rows(self) -> Floats | None:
        return self.atoms if self.atoms_are_samples else None

    @cached_property
    def code(self) -> Code:
        return self.coder.prepare(self.atoms)

    def coded(self, vectors: Floats) -> Coded:
        queries = unit_rows(vectors).astype(self.atoms.dtype, copy=False)
        return self.code(self.front(queries) if self.front else queries)

    def scores(self, vectors: Floats) -> Floats:
        _ = self.code  # Prepared once, before the threads need it.

        def score(block: slice) -> Floats:
            return self.readout(self.coded(vectors[block]), self.atoms)

        # The sparse solvers divide the work themselves.
        size = len(vectors) if isinstance(self.coder, LassoCoder | PursuitCoder) else 128
        scores = np.concatenate(parallel_map(score, blocks(len(vectors), size)))
        return unless_blank(vectors, scores)


@dataclass(frozen=True, eq=False)
class SupportedPairHead:
    """Dictionary pairs, whose scores a linear machine on their codes adds to."""

    pairs: PairHead
    machine: LinearReadout

    training_rows = None

    @property
    def n_classes(self) -> int:
        return self.pairs.n_classes

    @property
    def n_features(self) -> int:
        return self.pairs.n_features

    def scores(self, vectors: Floats) -> Floats:
        outputs = unit_rows(vectors) @ self.pairs.analysis.T @ self.machine.weights.T
        scores = self.pairs.scores(vectors) + outputs + self.machine.bias
        return unless_blank(vectors, scores)
