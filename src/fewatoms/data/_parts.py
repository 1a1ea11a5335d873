"""The names that people give to the parts of a split."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_USUAL_NAME = re.compile(
    r"(?:seg_)?(?:(?P<train>train(?:ing)?)|(?P<val>val(?:id|idation)?)|(?P<test>test(?:ing)?))"
    r"(?:[ _-]?(?:set|data|images))?"
)
# In lower case, and without accents.
_WORD = re.compile(
    r"(?:(?P<train>train(?:ings?|val)?|trn|entrenamiento|entrainement|apprentissage|treino"
    r"|treinamento|addestramento|训练|訓練|学習|обучение)"
    r"|(?P<val>val|valid|validation|validacion|validacao|validazione|validierungs?|dev|eval"
    r"|evaluation|验证|検証|валидация)"
    r"|(?P<test>test(?:ing|s|es?)?|tst|pruebas?|holdout|heldout|测试|テスト|тест))"
    r"(?:set|data|images|daten|集)?"
)


def part_name(text: str) -> str | None:
    """The part that this usual name stands for: "train", "val" or "test"."""
    match = _USUAL_NAME.fullmatch(unicodedata.normalize("NFKC", text).lower().strip(" .\t"))
    return match.lastgroup if match else None


def part_mentioned(text: str) -> str | None:
    """The one part that a word of the name stands for, as in ``Train_Set_Folder``.

    That is weak evidence by itself, since a class may be called "test tube".
    """
    found = words(text)
    matches = map(_WORD.fullmatch, [*found, "".join(found)])
    parts = {match.lastgroup for match in matches if match}
    return parts.pop() if len(parts) == 1 else part_name(text)


def parts_among(names: Iterable[str]) -> dict[str, str]:
    """The part for each of these names where that is plain, given the others.

    Beside ``test``, ``holdout`` is something else. So are ``train_a`` and ``train_b`` together.
    """
    mentions = {name: part for name in set(names) if (part := part_mentioned(name))}
    counts = Counter(mentions.values())
    return {name: part for name, part in mentions.items() if part_name(name) or counts[part] == 1}


def with_usual_names(names: Iterable[str]) -> list[str]:
    """Each name as "train", "val" or "test" where that is plain, and otherwise as it is."""
    parts = parts_among(names := list(names))
    return [parts.get(name, name) for name in names]


def words(text: str) -> list[str]:
    """The words of ``isValid`` or ``Entraînement_2``, in lower case and without accents."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", spaced.lower()))
    return re.findall(r"[^\W\d_]+", unaccented)
