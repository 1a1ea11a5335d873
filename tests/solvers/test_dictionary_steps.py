import numpy as np
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from fewatoms.solvers import class_residuals, update_atoms


def test_class_residuals_match_their_definition(rng):
    X, D, classes = rng.normal(size=(300, 7)), rng.normal(size=(12, 7)), rng.permutation(12) % 4
    codes = rng.normal(size=(300, 12)) * (rng.random((300, 12)) < 0.2)
    expected = [np.square(X - (codes * (classes == c)) @ D).sum(axis=1) for c in range(4)]
    assert_allclose(class_residuals(X, D, csr_array(codes), classes), np.transpose(expected))


def test_every_sweep_lowers_the_error_within_the_unit_ball(rng):
    A, X, D = rng.normal(size=(40, 6)), 9 * rng.normal(size=(40, 5)), np.zeros((6, 5))
    errors = []
    for _ in range(5):
        D = update_atoms(D, A.T @ A, A.T @ X, max_sweeps=1)
        errors.append(np.square(X - A @ D).sum())
    assert (np.diff(errors) < 0).all()
    assert_allclose(np.linalg.norm(D, axis=1).max(), 1)


def test_the_limit_is_least_squares_where_that_is_feasible(rng):
    A, X = rng.normal(size=(40, 6)), 0.1 * rng.normal(size=(40, 5))
    found = update_atoms(np.zeros((6, 5)), A.T @ A, A.T @ X, max_sweeps=500, tol=1e-12)
    assert_allclose(found, np.linalg.lstsq(A, X)[0], atol=1e-9)
