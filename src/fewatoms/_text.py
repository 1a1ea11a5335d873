"""Users' text, made safe to show."""

import re

# Control characters, those that reorder or break a line, and bytes that were not UTF-8.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """One line, with anything that a terminal would act on spelled out."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))
