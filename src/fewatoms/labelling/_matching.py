"""Finding the photo of each answer again, after files have been moved, renamed or edited."""

from collections import defaultdict
from collections.abc import Callable

from fewatoms.labelling._answers import Answer, Answers
from fewatoms.labelling._pile import Photo, Pile


def row_of(answer: Answer, pile: Pile) -> int | None:
    """The row of the photo that lies where the answer says, and is what it says."""
    row = pile.rows.get(answer.place)
    return row if row is not None and pile.photos[row].fingerprint == answer.fingerprint else None


def matched(answers: Answers, pile: Pile, spelled: Callable[[str], str]) -> Answers:
    """The answers, each with the path and fingerprint that its photo has now. None is lost.

    Content counts before a path, since cameras and people give one name to different photos.
    """

    def attached(answer: Answer, photo: Photo) -> Answer:
        path = answer.path if photo.place == answer.place else spelled(photo.place)
        return answer._replace(
            path=path, place=photo.place, fingerprint=photo.fingerprint, is_missing=False
        )

    found, lost = dict(answers), []
    for key, answer in answers.items():
        row = pile.rows.get(answer.place)
        if row is None or answer.fingerprint not in ("", pile.photos[row].fingerprint):
            lost.append(key)
        elif answer.is_missing or not answer.fingerprint:
            found[key] = attached(answer, pile.photos[row])

    taken = {each.place for each in found.values() if row_of(each, pile) is not None}
    free = defaultdict(list)
    for photo in pile.photos if lost else ():
        if photo.place not in taken:
            free[photo.fingerprint].append(photo)
    is_renumbered = False
    for key in list(lost):
        answer = found[key]
        # Until its own file has been read, a photo with the same content may be a mere copy.
        if free[answer.fingerprint] and not pile.is_waiting(answer.place):
            found[key] = attached(answer, free[answer.fingerprint].pop(0))
            taken.add(found[key].place)
            is_renumbered |= answer.place in pile.rows
            lost.remove(key)

    unreadable = {photo.place for photo in pile.unreadable}
    for key in () if pile.n_waiting else lost:
        answer = found[key]
        row = pile.rows.get(answer.place)
        if row is not None and not (is_renumbered or answer.is_missing or answer.place in taken):
            found[key] = attached(answer, pile.photos[row])  # It was turned or tagged where it lay.
        elif answer.fingerprint and answer.place not in unreadable:
            found[key] = answer._replace(is_missing=True)
    return {answer.key: answer for answer in found.values()}
