import numpy as np
import pytest
import torch
from scipy.special import log_softmax
from sklearn.preprocessing import normalize

from fewatoms import SupervisedDSRC
from fewatoms.deep._orthogonal import OrthogonalMomentum
from fewatoms.deep._supervised import own_class_loss


def test_the_closed_form_loss_equals_coding_each_row_without_itself(rng):
    Z, y = normalize(rng.normal(size=(12, 5))), np.arange(12) // 4
    losses = []
    for i in range(12):
        D, classes = np.delete(Z, i, axis=0), np.delete(y, i)
        code = np.linalg.solve(D @ D.T + 0.5 * np.eye(11), D @ Z[i])
        residuals = [np.square(Z[i] - (code * (classes == c)) @ D).sum() for c in range(3)]
        losses.append(-log_softmax(-8 * np.array(residuals))[y[i]])
    assert own_class_loss(torch.tensor(Z), n_classes=3).item() == pytest.approx(np.mean(losses))


def test_default_augmentation_keeps_mirrored_and_inverted_classes_apart(rng):
    pattern = rng.uniform(40, 215, (4, 4))
    variants = np.stack([pattern, pattern[:, ::-1], pattern[::-1], 255 - pattern])
    labels = np.arange(80) % 4
    images = variants[labels] + rng.normal(0, 10, (80, 4, 4))
    fitted = SupervisedDSRC(epochs=30, image_size=16).fit(images[:40], labels[:40])
    assert fitted.score(images[40:], labels[40:]) == 1


def test_an_orthogonalised_step_keeps_directions_and_evens_out_sizes(rng):
    left, _, right = np.linalg.svd(rng.normal(size=(4, 18)), full_matrices=False)
    start = torch.tensor(normalize(rng.normal(size=(4, 18))), dtype=torch.float32).view(4, 2, 3, 3)
    weight = start.clone()
    weight.grad = torch.tensor(left * [20, 5, 2, 1] @ right, dtype=torch.float32).view_as(weight)
    OrthogonalMomentum([weight], bfloat16=False).step(rate=1)
    step = left.T @ (start - weight).flatten(1).numpy() @ right.T
    assert np.abs(step - np.eye(4)).max() < 0.35
