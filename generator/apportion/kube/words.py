"""Small helpers for messages and names."""

from collections.abc import Iterable


def plural(count: int, noun: str) -> str:
    """`1 node`, `1,200 nodes`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(words: Iterable[str], last: str = "and", most: int = 8) -> str:
    """`a, b and c`, cut short after `most` words."""
    shown = list(words)
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1:,} more"]
    all_but_last = ", ".join(shown[:-1])
    return f" {last} ".join(filter(None, [all_but_last, *shown[-1:]]))


def printable(text: str) -> str:
    """Users' text as one line that cannot steer a terminal or a CI log."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def digest(text: str, length: int) -> str:
    """The first hexadecimal digits of a text's SHA-256, to tell names apart."""
    import hashlib  # which is slow to import, and seldom needed

    return hashlib.sha256(text.encode()).hexdigest()[:length]
