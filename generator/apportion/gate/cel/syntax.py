"""Changes to an expression's text that let the runtime evaluate it as Kubernetes does."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache

from apportion.gate.cel.tokens import TEXT, Group, Tokens, arguments_after, parse, spell
from apportion.gate.names import CEL_RESERVED

_ESCAPES = {"__": "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__"}

# An added function cannot share a name with one of the runtime's, nor return an optional, a duration or a
# timestamp. So these calls are rewritten to functions of `library.py`. `{}` stands for the arguments.
_UNPACK = (
    ".map(r, r[0] == 'duration' ? dyn(duration(r[1])) : r[0] == 'timestamp' ? dyn(timestamp(r[1])) : r[1])[0]"
)
_CALLS = {
    ".indexOf": ".firstPlaceOf([{}])",
    ".lastIndexOf": ".lastPlaceOf([{}])",
    ".validate": ".violations({})[?0]",
    ".named": ".find({})[?0]",
    ".range": ".upTo({})",
    ".sum": ".packedSum({})" + _UNPACK,
    ".min": ".packedMin({})" + _UNPACK,
    ".max": ".packedMax({})" + _UNPACK,
    ".transformMapEntry": ".transformList({}).merged()",
    ".transformMap": ".transformList({}).merged()",
}
_ANY_CALL = re.compile(rf"({'|'.join(map(re.escape, _CALLS))})\s*\(")
# How each macro is finished, given the `[item, result]` of each of its steps.
_FROM_RESULTS = {
    ".all": ".all(r, r[1])",
    ".exists": ".exists(r, r[1])",
    ".exists_one": ".exists_one(r, r[1])",
    ".map": ".map(r, r[1])",
    ".filter": ".map(r, r[1], r[0])",
}


def portable(expression: str) -> str:
    """The expression with the calls in `_CALLS` rewritten."""
    if not _ANY_CALL.search(expression):
        return expression
    try:
        return spell(_with_portable_calls(parse(expression)))
    except ValueError:  # the runtime will say what is wrong with it
        return expression


def _with_portable_calls(tokens: Tokens) -> Tokens:
    rewritten: Tokens = []
    for token in tokens:
        if isinstance(token, str):
            rewritten.append(token)
            continue
        parts = [_with_portable_calls(part) for part in token.parts]
        name = rewritten[-1] if rewritten and token.opening == "(" else None
        if not isinstance(name, str) or name not in _CALLS:
            rewritten.append(Group(token.opening, parts))
            continue
        if name == ".transformMap":  # each step gives a map of one entry, as in transformMapEntry
            parts[-1] = [Group("{", [[*parts[0], ":", *parts[-1]]])]
        rewritten[-1] = _CALLS[name].format(", ".join(map(spell, parts)))
    return rewritten


def stepwise(expression: str, variables: tuple[str, ...]) -> str:
    """The expression with each step of its outermost macros made an evaluation of its own.

    The runtime's limit on iterations cannot be raised, but it holds for each evaluation separately.
    """
    return spell(_with_separate_steps(parse(expression), variables))


def _with_separate_steps(tokens: Tokens, variables: tuple[str, ...]) -> Tokens:
    rewritten: Tokens = []
    index = 0
    while index < len(tokens):
        token, arguments = tokens[index], arguments_after(tokens, index)
        if isinstance(token, Group):
            rewritten.append(
                Group(token.opening, [_with_separate_steps(part, variables) for part in token.parts])
            )
        elif token in _FROM_RESULTS and arguments and len(arguments) == 2:
            name, step = (spell(argument).strip() for argument in arguments)
            used = ", ".join(
                f"'{variable}': {variable}" for variable in variables if mentions(step, variable)
            )
            quoted = json.dumps(step, ensure_ascii=False)
            rewritten.append(f".resultsOf('{name}', {quoted}, {{{used}}}){_FROM_RESULTS[token]}")
            index += 1
        else:
            rewritten.append(token)
        index += 1
    return rewritten


def can_explode(expression: str) -> bool:
    """Whether an expression may build values so large that a limit on iterations does not bound its cost.

    A value grows only where it is added to another, listed beside one, or put through a few functions.
    """
    code = re.sub(TEXT, "''", expression, flags=re.DOTALL)
    multiplying = len(re.findall(r"\.\s*(replace|join|format)\s*\(", code))
    return len(re.findall(r"\+|[,:\[]\s*[A-Za-z_(?]", code)) + 12 * multiplying > 24


@lru_cache(maxsize=4096)
def escaped(name: str) -> str:
    """A field's name as a rule must spell it, such as `x__dash__y` for `x-y`."""
    if name in CEL_RESERVED.split("|"):
        return f"__{name}__"
    return re.sub(r"__|[./-]", lambda match: _ESCAPES[match[0]], name)


def mentions(expression: str, variable: str) -> bool:
    """Whether an expression uses a variable, outside its strings and comments."""
    tokens = (
        re.findall(rf"{TEXT}|(?<![.\w])({variable})\b", expression, re.DOTALL)
        if variable in expression
        else ()
    )
    return any(tokens)


def with_conversions(expression: str, conversions: Mapping[str, str]) -> str:
    """Convert each selection that ends in one of the given names. A conversion is like `duration({})`.

    The name of a list's item ends in `[]`. Times and durations cannot be passed to the runtime, so they
    arrive as text and are converted there.
    """

    def replace(token: re.Match[str]) -> str:
        chain, method = token["chain"], ""
        if chain and token["call"]:
            chain, dot, name = chain.rpartition(".")
            method = f"{dot}{name}("
        name = re.sub(r"\[\w+\]", "[]", (chain or "").rpartition(".")[2])
        if name not in conversions:
            return token[0]
        return conversions[name].format(chain) + method

    chain = r"(?<![.\w?])(?P<chain>[A-Za-z_]\w*(?:\.\w+|\[\w+\])*)(?P<call>\()?"
    return re.sub(rf"{TEXT}|\bhas\([^()]*\)|{chain}", replace, expression, flags=re.DOTALL)
