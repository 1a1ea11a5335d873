import numpy as np
import pytest
from sklearn.model_selection import train_test_split


@pytest.fixture(scope="session")
def yale_b_randomfaces(real_data):
    """Gu et al.'s protocol: 504 random projections, and half of each person for training."""
    data = np.load(real_data / "yaleb.npz")
    X = data["images"].reshape(-1, 1024) @ np.random.default_rng(0).normal(size=(1024, 504))
    train, test, labels, truth = train_test_split(
        X, data["labels"], train_size=0.5, stratify=data["labels"], random_state=0
    )
    return train, labels, test, truth
