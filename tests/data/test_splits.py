import numpy as np

from fewatoms import data


def test_holding_out_keeps_groups_whole_and_every_class_present():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        labels = np.unique(rng.geometric(0.4, 200), return_inverse=True)[1]
        groups = rng.integers(0, 120, 200)
        held = data.hold_out(labels, groups, 0.25, rng)
        assert not set(groups[held]) & set(groups[~held])
        assert set(labels[~held]) == set(labels)
        assert 0.15 < held.mean() < 0.35
