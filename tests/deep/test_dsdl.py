import numpy as np
import torch
from numpy.testing import assert_allclose
from sklearn.preprocessing import normalize

from fewatoms import DPL, DSDL
from fewatoms.deep._dsdl_pairs import PairLayer
from fewatoms.deep._trainer import Trainer
from fewatoms.scoring import PairHead


def test_without_joint_epochs_it_is_dpl_on_the_autoencoders_features(digits):
    train, labels, test, _ = digits
    weights = {"coupling_weight": 0.05, "cross_class_weight": 0.005}
    deep = DSDL(6, pretrain_epochs=3, joint_epochs=0, image_size=16, **weights).fit(train, labels)
    shallow = DPL(6, ridge_weight=1e-4, **weights).fit(deep.embed(train), labels)
    assert_allclose(deep.class_scores(test), shallow.class_scores(deep.embed(test)), atol=1e-5)


def test_the_pairs_gradients_are_twice_the_papers(rng):
    tau, lam, atom_classes = 0.3, 0.07, np.array([0, 0, 0, 1, 1])
    P, D = rng.normal(size=(2, 5, 6))
    Z, y = normalize(rng.normal(size=(11, 6))), np.arange(11) % 2
    trainer = Trainer(0, "cpu", progress=False, fast_math=False)
    layer = PairLayer(PairHead(P, D, atom_classes), tau, lam, trainer)
    rebuilt, loss = layer(trainer.tensor(Z), trainer.tensor(y))
    loss.backward()
    for c in range(2):
        Pc, Dc, own, others = P[atom_classes == c], D[atom_classes == c], Z[y == c], Z[y != c]
        A = own @ (Dc + tau * Pc).T @ np.linalg.inv(Dc @ Dc.T + tau * np.eye(len(Dc)))
        for_p = tau * (own @ Pc.T - A).T @ own + lam * Pc @ others.T @ others
        assert_allclose(layer.analysis.grad[c, : len(Pc)], 2 * for_p, atol=1e-4)
        assert_allclose(layer.synthesis.grad[c, : len(Dc)], 2 * A.T @ (A @ Dc - own), atol=1e-4)
        assert_allclose(rebuilt.detach()[y == c], own @ Pc.T @ Dc, atol=1e-4)
    assert not torch.stack([layer.analysis.grad[1, 2], layer.synthesis.grad[1, 2]]).any()


def test_joint_training_sets_apart_what_pretraining_cannot(rng):
    # A small bar, upright or level, anywhere in the noise: no class lies near a subspace.
    labels, images = np.arange(500) % 2, rng.normal(100, 20, (500, 16, 16))
    for image, label, (row, column) in zip(
        images, labels, rng.integers(2, 9, (500, 2)), strict=True
    ):
        (image.T if label else image)[row, column : column + 5] += 120

    def accuracy(joint_epochs):
        fitted = DSDL(pretrain_epochs=5, joint_epochs=joint_epochs, image_size=16)
        return fitted.fit(images[:200], labels[:200]).score(images[200:], labels[200:])

    assert accuracy(60) > max(accuracy(0) + 0.05, 0.9)
