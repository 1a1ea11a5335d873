import numpy as np
import pytest
from scipy.special import softmax

from fewatoms.scoring import fit_temperature, log_softmax


def test_recovers_a_planted_temperature(rng):
    scores = -rng.random((5000, 6))
    labels = rng.multinomial(1, softmax(scores / 0.15, axis=1)).argmax(axis=1)
    assert fit_temperature(scores, labels)[0] == pytest.approx(0.15, rel=0.05)


@pytest.mark.parametrize("n", [3, 98])
def test_an_unbroken_record_gives_the_rule_of_succession_not_certainty(n):
    scores = np.tile([-0.1, -0.9], (n, 1))
    temperature, _ = fit_temperature(scores, np.zeros(n, int))
    assert np.exp(log_softmax(scores, temperature))[0, 0] == pytest.approx(
        (n + 1) / (n + 2), abs=1e-3
    )
