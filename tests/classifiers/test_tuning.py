import numpy as np

from fewatoms.classifiers import HeldOut, Training, Tuner


def test_choosing_among_useless_settings_does_not_inflate_accuracy(rng):
    rows, labels = np.arange(40), np.arange(40) % 2
    of_winner, corrected = [], []
    for _ in range(60):
        tuner = Tuner(Training(np.empty((40, 0)), labels, rows), rng)
        trials = [HeldOut(rows, rng.normal(size=(40, 2))) for _ in range(8)]
        winner = trials[tuner.best_of(trials)]
        of_winner.append(np.mean(winner.scores.argmax(axis=1) == labels))
        corrected.append(np.mean(tuner.debiased(winner).scores.argmax(axis=1) == labels))
    assert np.mean(of_winner) > 0.58
    assert abs(np.mean(corrected) - 0.5) < 0.04
