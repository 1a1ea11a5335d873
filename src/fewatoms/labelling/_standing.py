"""Where the work stands after some answers: the guesses, the spot checks and what to ask next.

The pile has one fixed random order, and a spot check asks about the first photo in it that has no
answer. Every answer before that photo is a spot check too, however it was asked for. So the checks
are a fair sample of the whole pile, and not of what the questions left over.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fewatoms._arrays import Bools, Floats, Ints
from fewatoms.labelling._answers import Answers
from fewatoms.labelling._choosing import most_useful
from fewatoms.labelling._errors_left import LEAST_CHECKS, ErrorCurve, ErrorsLeft
from fewatoms.labelling._learner import Guesses, Learner
from fewatoms.labelling._matching import row_of
from fewatoms.labelling._pile import Pile

_ANSWERS_A_CLASS_BEFORE_CHECKS, _AMPLE_CHECKS = 3, 100
_USUAL_GAP, _GAP_WHEN_AMPLE = 3, 10  # One question in this many is a spot check.
_FEW_CHANGES = 0.05  # of the guesses
_LEAST_DOUBTFUL_ANSWERS = 8
_SAFE_CHANCE = 0.15  # of a wrong guess
_SUSPECT_LEAD = 0.3  # of another class over an answer's own


class Standing:
    """It works each thing out when first asked, and is replaced when anything changes."""

    def __init__(self, pile: Pile, answers: Answers, learner: Learner) -> None:
        self._pile, self._learner = pile, learner
        count = len(pile.photos)
        self.rows = {key: row_of(answer, pile) for key, answer in answers.items()}
        given = [(row, answers[key]) for key, row in self.rows.items() if row is not None]
        self.classes = list(dict.fromkeys(each.label for _, each in given if each.label))
        numbers = {label: number for number, label in enumerate(self.classes)}
        self.answered: Ints = np.array([row for row, each in given if each.label], int)
        self.labels: Ints = np.full(count, -1)
        self.labels[self.answered] = [numbers[each.label] for _, each in given if each.label]
        self.is_skipped: Bools = np.zeros(count, bool)
        self.is_skipped[[row for row, each in given if each.is_skipped]] = True
        self.is_inside: Bools = np.isfinite(pile.draws)
        self._is_done = (self.labels >= 0) | self.is_skipped
        self.is_open: Bools = self.is_inside & ~self._is_done
        # A photo with an answer's name but other content waits until the pile is read.
        unsettled = (answers[key] for key, row in self.rows.items() if row is None)
        self._held = [
            pile.rows[each.place]
            for each in unsettled
            if each.place in pile.rows and not each.is_missing
        ]

    @cached_property
    def guesses(self) -> Guesses:
        labels = self.labels[self.answered]
        return self._learner.guess(self._pile.points, self.answered, labels, len(self.classes))

    @cached_property
    def _askable(self) -> Ints:
        """In the random order: one photo of each picture that has no answer."""
        copies = self._pile.copies
        is_askable = self.is_open & ~np.isin(copies, copies[self._is_done])
        is_askable[self._held] = False
        rows = np.flatnonzero(is_askable)
        rows = rows[np.argsort(self._pile.draws[rows])]
        return rows[np.sort(np.unique(copies[rows], return_index=True)[1])]

    @cached_property
    def is_spot_check(self) -> Bools:
        draws, copies = self._pile.draws, self._pile.copies
        end = min([*draws[self._askable[:1]], *draws[self._held], self._pile.first_unread_draw()])
        return self._is_done & self.is_inside & np.isin(copies, copies[draws < end])

    def with_spot_checks(self, answers: Answers) -> Answers:
        """The answers, marked as the table must have them for ``train``."""
        # While photos wait to be read, an earlier sitting knew more.
        is_check, keeps_marks = self.is_spot_check.tolist(), self._pile.n_waiting > 0
        marked = dict(answers)
        for key, row in self.rows.items():
            was = answers[key].is_spot_check
            if ((row is not None and is_check[row]) or (was and keeps_marks)) != was:
                marked[key] = answers[key]._replace(is_spot_check=not was)
        return marked

    def questions(self, count: int, only_checks: bool) -> Iterator[tuple[int, bool]]:
        """Rows to ask about, each with whether it is a spot check."""
        rows, asked = self._askable, set[int]()
        # Another random number for each photo, which has nothing to do with its turn.
        luck = (self._pile.draws[rows] * 2**24) % 1 + 2**-25
        useful = most_useful(self._pile.points, self.guesses, rows, luck, count)
        in_turn = map(int, rows)
        n_answers, n_classes = int(self._is_done.sum()), max(len(self.classes), 2)
        gap = _USUAL_GAP if self.is_spot_check.sum() < _AMPLE_CHECKS else _GAP_WHEN_AMPLE
        for number in range(n_answers, n_answers + min(count, len(rows))):
            is_due = number >= _ANSWERS_A_CLASS_BEFORE_CHECKS * n_classes and number % gap == 0
            is_check = only_checks or (is_due and bool(self.classes))
            row = next(each for each in (in_turn if is_check else useful) if each not in asked)
            asked.add(row)
            yield row, is_check

    @cached_property
    def _curve(self) -> ErrorCurve | None:
        checks, guesses = self.is_spot_check, self.guesses
        if len(self.classes) < 2 or checks.sum() < LEAST_CHECKS:
            return None
        # A skipped check counts as wrong. Otherwise skipping the hard ones would flatter the count.
        return ErrorCurve(guesses.leads[checks], guesses.best[checks] != self.labels[checks])

    @cached_property
    def errors_left(self) -> ErrorsLeft:
        pile, guesses, is_open = self._pile, self.guesses, self.is_open
        n_unread = pile.n_inside - self.is_inside.sum() - sum(p.is_inside for p in pile.unreadable)
        counts = int(is_open.sum() + n_unread), int(self.is_spot_check.sum())
        if not (self._curve and is_open.any()):
            return ErrorsLeft(*counts)
        leads = guesses.leads[is_open]
        accuracy = 1 - float(self._curve.chances(leads).mean())
        low, high = self._curve.interval(leads)
        interval = min(low, accuracy), max(high, accuracy)
        return ErrorsLeft(*counts, accuracy, interval, not n_unread and self._has_levelled_off())

    def _has_levelled_off(self) -> bool:
        """Whether the last third of the answers changed few guesses, though they could have."""
        guesses, is_open = self.guesses, self.is_open
        changed = np.mean(guesses.best[is_open] != guesses.earlier_best[is_open])
        # A confirmed page of a class's easy photos changes nothing, however much is still to be
        # learned. So count the answers that were in the doubtful half of their guessed class.
        n_doubtful, leads = 0, guesses.earlier_leads
        for number in np.unique(guesses.earlier_best[is_open]):
            is_own = guesses.earlier_best == number
            recent = guesses.recent[is_own[guesses.recent]]
            n_doubtful += int(np.sum(leads[recent] < np.median(leads[is_own & is_open])))
        can_tell = n_doubtful >= _LEAST_DOUBTFUL_ANSWERS and is_open.sum() * _FEW_CHANGES >= 1
        return bool(can_tell and changed <= _FEW_CHANGES)

    def guessed(self, number: int) -> Ints:
        """The open photos that are guessed to be of this class, surest first."""
        is_guessed = self.is_open & (self.guesses.best == number)
        is_guessed[self._held] = False
        rows = np.flatnonzero(is_guessed)
        return rows[np.argsort(-self.guesses.leads[rows], kind="stable")]

    @cached_property
    def is_safe(self) -> Bools:
        """The open photos whose guesses are good enough to be confirmed at a glance."""
        if not self._curve:
            return np.zeros_like(self.is_open)
        return self.is_open & (self._curve.chances(self.guesses.leads) < _SAFE_CHANCE)

    def suspects(self) -> Ints:
        """The answers that the other answers speak against, most clearly first."""
        rows = self.answered[self.is_inside[self.answered]]
        if not (len(rows) and self._curve):  # Until then, nobody knows what a lead is worth.
            return rows[:0]
        labels, votes = self.labels[rows], self.guesses.votes[rows]
        gaps: Floats = votes.max(axis=1) - votes[np.arange(len(rows)), labels]
        # Nothing can speak for the first photos of a class.
        has_peers = np.bincount(self.labels[self.answered])[labels] > 2
        is_clear = (gaps > _SUSPECT_LEAD) & (self._curve.chances(gaps) < _SAFE_CHANCE)
        order = np.argsort(-gaps, kind="stable")
        return rows[order[(has_peers & is_clear)[order]]]
