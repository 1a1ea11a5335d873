"""Weighing several kernels by their held-out scores, without flattering those scores."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fewatoms._arrays import Floats, Ints
from fewatoms.scoring import RowLayout, after_looks, fit_temperature, leads, log_softmax

_GAMMA, _ALPHA_A_VIEW, _COLOUR_WEIGHT = 0.5, 0.015, 0.6
_LEAST_WEIGHT = 0.02  # A member with less would only cost time.


class Blend(NamedTuple):
    """How to combine the members, and what the held-out rows score when they are."""

    weights: Floats
    least_lead: float | None
    scores: Floats


def member_settings(
    params: Mapping[str, Any], layout: RowLayout, is_bounded: bool
) -> list[tuple[range, dict[str, Any]]]:
    """For a ``KernelCRC`` with these ``params``: each member's columns, and its own parameters."""

    def given(name: str, usual: float) -> float:
        return usual if params[name] == "auto" else float(params[name])

    start, count = layout.width - params["texture_features"], layout.n_views
    content, texture, plain = range(start), range(start, layout.width), given("colour_weight", 0)
    kinds = [(content, count, plain)]
    if params["second_look_share"] is not None and not is_bounded:
        # Some later views are turned, which misleads where classes differ in their direction.
        kinds.append((content, 2, plain))
    if params["colour_features"]:
        kinds.append((content, count, given("colour_weight", _COLOUR_WEIGHT)))
    if texture:
        kinds.append((texture, count, plain))
    return [
        (columns, {
            "n_views": n_views, "colour_weight": colour, "gamma": given("gamma", _GAMMA),
            "alpha": given("alpha", _ALPHA_A_VIEW * n_views),
        })
        for columns, n_views, colour in dict.fromkeys(kinds)
    ]  # fmt: skip


def blend(
    held_out: Sequence[Floats], labels: Ints, groups: Ints, second_look_share: float | None
) -> Blend:
    """From each member's (n_rows, n_views, n_classes) scores, for the views that a query can get.

    A row's own scores are blended with the weights that the other groups would choose.
    """
    scores = np.stack(held_out)
    if not len(labels):  # With nothing to go by, all count alike, and every query gets both looks.
        least_lead = None if second_look_share is None else 2.0
        return Blend(np.full(len(scores), 1 / len(scores)), least_lead, scores[0, :, 0])
    losses = np.stack([_log_losses(own.mean(axis=1), labels) for own in scores])
    groups = np.unique(groups, return_inverse=True)[1]
    of_own_group = np.stack([np.bincount(groups, own)[groups] for own in losses])
    totals = losses.sum(axis=1, keepdims=True)
    looks = np.einsum("mr,mrvc->rvc", _weights(totals - of_own_group, len(labels)), scores)
    weights = _weights(totals, len(labels))[:, 0]
    if second_look_share is None:
        return Blend(weights, None, looks.mean(axis=1))
    least_lead = float(np.quantile(leads(looks[:, 0]), second_look_share))
    return Blend(weights, least_lead, after_looks(looks[:, 0], looks[:, 1], least_lead))


def _log_losses(scores: Floats, labels: Ints) -> Floats:
    """Each row's, at the temperature that suits these scores best."""
    logs = log_softmax(scores, fit_temperature(scores, labels)[0])
    return -logs[np.arange(len(labels)), labels]


def _weights(losses: Floats, n_rows: int) -> Floats:
    """For each column of the members' total losses. By luck alone, those differ by about √n."""
    weights = np.exp((losses.min(axis=0) - losses) / n_rows**0.5)
    weights[weights < _LEAST_WEIGHT] = 0
    return np.asarray(weights / weights.sum(axis=0))
