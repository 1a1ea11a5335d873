"""Vectors and a dictionary in, codes out. Rows are samples: ``X ≈ codes @ D``."""

from fewatoms.solvers._atom_update import update_atoms
from fewatoms.solvers._dictionary import Dictionary
from fewatoms.solvers._lasso import lasso, lasso_gram
from fewatoms.solvers._residuals import class_residuals
from fewatoms.solvers._result import SparseCodes

__all__ = ["Dictionary", "SparseCodes", "class_residuals", "lasso", "lasso_gram", "update_atoms"]
