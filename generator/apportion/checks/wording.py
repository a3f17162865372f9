"""Phrases that several checks share."""

from collections.abc import Collection

from apportion.kube.findings import MOST_CANDIDATES, Location


def misspelling_of(word: str, known: Collection[str]) -> str | None:
    """The known name that differs from a word only in case, punctuation or one slip among its letters."""
    if len(known) > MOST_CANDIDATES:
        return None
    return next((name for name in sorted(known) if name != word and _is_slip(_bare(word), _bare(name))), None)


def at(location: Location | None, verb: str = "at") -> str:
    """`, at FILE:LINE`, to close a note."""
    return f", {verb} {location}" if location else ""


def _bare(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _is_slip(one: str, other: str) -> bool:
    """A changed letter, digit or ending makes a sibling instead: `a100` and `h100`, `l40` and `l40s`."""
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    tail = 0
    while one and other and one[-1] == other[-1]:
        one, other, tail = one[:-1], other[:-1], tail + 1
    if not (one + other).isalpha():
        return one == other
    swapped = len(one) == 2 and one == other[::-1]
    return swapped or (len(one + other) == 1 and tail > 0)
