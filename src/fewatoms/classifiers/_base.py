"""The estimator contract that every classifier shares. A method only has to produce a head."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fewatoms._arrays import Array, Bools, Floats, Ints
from fewatoms._params import Rule, check_params, seed_from
from fewatoms._runtime.memory import require_memory
from fewatoms.classifiers._training import HeldOut, Training
from fewatoms.classifiers._tuning import Grids, Tuner
from fewatoms.data import fingerprints, linked_groups, links_between_equals
from fewatoms.encoders.learned import NetworkFeatures, TransductionState
from fewatoms.errors import InputError
from fewatoms.scoring import Head

HELD_OUT_SHARE = 0.25
_FLOATS = [np.float32, np.float64]  # Any other type becomes the first.


class FittedParts(NamedTuple):
    """What a model keeps of a fitted estimator."""

    head: Head
    embedding: NetworkFeatures | None = None  # the method's own step before its head
    transduction: TransductionState | None = None


class Classifier(ClassifierMixin, BaseEstimator, ABC):
    """Subclasses implement ``_fit``, and ``_held_out`` if they can do without an extra fit."""

    # What a method can do. Generic code asks these, and never the method's name.
    learns_embedding: ClassVar[bool] = False  # takes images, and trains a network on them
    takes_views: ClassVar[bool] = False  # a photo's views and colour; others get the views' mean
    exports: ClassVar[bool] = False  # its head is in closed form
    can_transduce: ClassVar[bool] = False
    needs_transduction: ClassVar[bool] = False  # without it, it only repeats another method

    head_: Head
    training_: Training
    _rules: Mapping[str, Rule]
    _grids: Grids = {}
    _tuning_limits: Mapping[str, int] = {}  # limits on the fits that only compare settings

    @abstractmethod
    def _fit(self, training: Training) -> Head: ...

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from samples ``X`` with labels ``y``.

        Rows of one group, and identical rows, are always held out together.
        """
        self.check_params()
        samples, targets = self._read_training(X, y)
        check_classification_targets(targets)
        return self.fit_loaded(samples, targets, groups)

    @classmethod
    def run_params(cls, device: str, progress: bool | None) -> dict[str, Any]:
        """The parameters that say where and how loudly it runs. A model does not save them."""
        return {}

    def fitted_parts(self) -> FittedParts:
        return FittedParts(self.head_)

    def check_params(self) -> None:
        check_params(self.get_params(), self._rules)

    def check_size(self, n_samples: int, n_features: int, n_classes: int) -> None:
        """Raises if memory cannot hold such a fit, so that a caller can ask before reading."""
        require_memory(
            self._bytes_needed(n_samples, n_features, n_classes),
            f"{type(self).__name__} on {n_samples:,} samples",
            "Use fewer samples, a smaller --image-size, or one of the methods that need least: "
            "src and kcrc.",
        )

    def _bytes_needed(self, n_samples: int, n_features: int, n_classes: int) -> float:
        """The samples in float32, and a few working copies."""
        return 16.0 * n_samples * n_features

    def fit_loaded(
        self,
        samples: Floats,
        targets: Array,
        groups: ArrayLike | None,
        is_fair: Bools | None = None,
    ) -> Self:
        """``fit`` for a caller that has checked the parameters and read the samples itself."""
        self._take_training(samples, targets, groups)
        self.training_ = self.training_._replace(is_fair=is_fair)
        self.check_size(len(samples), samples[0].size, len(self.classes_))
        self.head_ = self._fit(self.training_)
        return self

    def _take_training(self, samples: Floats, targets: Array, groups: ArrayLike | None) -> None:
        self.classes_, labels = np.unique(targets, return_inverse=True)
        names = np.arange(len(labels)) if groups is None else np.asarray(groups)
        if names.shape != labels.shape:
            raise InputError(f"groups is {names.shape}, but there are {len(labels)} samples.")
        links = map(links_between_equals, (names, fingerprints(samples)))
        self.seed_ = seed_from(self.random_state)
        self.training_ = Training(samples, labels, linked_groups(len(labels), *links))
        self._tuner = Tuner(self.training_, self._rng())

    def tuning_grids(self, n_classes: int) -> Grids:
        """The main settings, each with the values to try on a held-out part."""
        return self._grids

    def best_settings(
        self, samples: Floats, targets: Array, groups: Ints, held: Bools, grids: Grids
    ) -> dict[str, Any]:
        """Along ``grids``, by fitting without the ``held`` rows and scoring those."""
        trial = clone(self)
        trial._take_training(samples, targets, groups)
        settings: dict[str, Any] = trial._choose(trial.training_, held, grids)
        return settings

    def _choose(self, training: Training, held: Bools, grids: Grids) -> dict[str, Any]:
        settings = {name: grid.values[grid.start] for name, grid in grids.items()}
        kept, rows = training.take(~held), np.flatnonzero(held)
        brief = {name: min(getattr(self, name), most) for name, most in self._tuning_limits.items()}

        @cache
        def held_out(values: tuple[Any, ...]) -> HeldOut:
            twin = self._refit(kept, brief | dict(zip(grids, values, strict=True)))
            return HeldOut(rows, twin.score_loaded(training.samples[rows]))

        for name, grid in grids.items() if len(rows) else ():
            trials = [tuple((settings | {name: value}).values()) for value in grid.values]
            best = self._tuner.best_on_grid(trials, held_out, grid.start)
            settings = dict(zip(grids, best, strict=True))
        return settings

    def _refit(self, training: Training, settings: Mapping[str, Any]) -> "Classifier":
        twin: Classifier = clone(self).set_params(**settings)
        twin.seed_, twin._tuner = self.seed_, Tuner(training, self._rng())
        twin.head_ = twin._fit(training)
        return twin

    def class_scores(self, X: Any) -> Floats:
        """(n_samples, n_classes), in the order of ``classes_``. Higher is better."""
        return self.score_loaded(self._read_new(X))

    def score_loaded(self, samples: Floats) -> Floats:
        return self.head_.scores(self._encode(samples))

    def fit_for_transduction(
        self, samples: Floats, targets: Array, groups: ArrayLike | None
    ) -> Self:
        """``fit_loaded``, less any work that ``transduce_with`` would not use."""
        return self.fit_loaded(samples, targets, groups)

    def transduce_with(self, parts: FittedParts, samples: Floats) -> Floats:
        """Scores after learning from the batch itself, starting from the parts of a fit."""
        raise NotImplementedError(f"{type(self).__name__} cannot transduce")

    def decision_function(self, X: Any) -> Floats:
        """``class_scores``, or for two classes the second's lead, as scikit-learn expects."""
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        """The class with the best score. Ties go to the first class."""
        best = self.class_scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def held_out_scores(self) -> HeldOut:
        """Scores for training rows as if they were new, at the cost of one more fit at most.

        A row whose group is the only one of its class is never among them. No row had a say in
        the settings that it is scored under.
        """
        check_is_fitted(self, "head_")
        return self._tuner.debiased(self._held_out(self.training_))

    def _held_out(self, training: Training) -> HeldOut:
        held = training.rows_to_test(HELD_OUT_SHARE, self._rng())
        if not held.any():
            return HeldOut(np.flatnonzero(held), np.empty((0, len(self.classes_))))
        twin = self._refit(training.take(~held), self.chosen_params())
        return HeldOut(np.flatnonzero(held), twin.score_loaded(training.samples[held]))

    def chosen_params(self) -> dict[str, Any]:
        """What ``fit`` chose for each parameter left at "auto", which it keeps as ``name_``."""
        automatic = [name for name, value in self.get_params().items() if str(value) == "auto"]
        return {name: vars(self)[f"{name}_"] for name in automatic if f"{name}_" in vars(self)}

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed_)

    def _vectors(self, X: Any) -> Floats:
        return self._encode(self._read_new(X))

    def _read_new(self, X: Any) -> Floats:
        if not hasattr(self, "head_"):
            check_is_fitted(self, "head_")
        return self._read(X)

    def _read_training(self, X: Any, y: ArrayLike) -> tuple[Floats, Array]:
        samples, targets = validate_data(self, X, y, dtype=_FLOATS, copy=True)
        return samples, targets

    def _read(self, X: Any) -> Floats:
        # scikit-learn's checks take longer than a query does, and have nothing to say of this.
        is_plain = type(X) is np.ndarray and X.dtype in _FLOATS and len(X.shape) == 2 and len(X)
        is_plain = is_plain and X.shape[1] == self.n_features_in_ and np.isfinite(X).all()
        if is_plain and not hasattr(self, "feature_names_in_"):
            return np.asarray(X)
        samples: Floats = validate_data(self, X, dtype=_FLOATS, reset=False)
        return samples

    def _encode(self, samples: Floats) -> Floats:
        return samples
