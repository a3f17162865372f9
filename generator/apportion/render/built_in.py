"""The built-in templates, run by MiniJinja.

Importing Jinja and compiling a template with it would take longer than rendering a whole environment. Users'
templates need all of Jinja and its sandbox, and a built-in one that they copy or include runs there too
(`engine.py`). So a built-in template may use only what both have. A test holds their output equal.
"""

from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path
from typing import Any

import minijinja
from msgspec import Struct

from apportion import systems
from apportion.kube.documents import to_flow
from apportion.kube.memo import by_value
from apportion.kube.scalars import spell
from apportion.render import markup
from apportion.render.values import FILTERS, MARKDOWN_SUFFIX, as_markdown

_PACKAGE = Path(__file__).resolve().parent.parent
_TEMPLATES = _PACKAGE / "templates"  # in the wheel
if not _TEMPLATES.is_dir():
    _TEMPLATES = _PACKAGE.parent.parent / "templates"  # in a checkout


class _Verbatim(Struct, gc=False):
    """Text that is written as it is. MiniJinja would turn a subclass of `str` into a plain one."""

    text: str


def names() -> Collection[str]:
    return _files().keys()


@cache
def text_of(name: str) -> str:
    return _files()[name].read_text(encoding="utf-8")


def render(name: str, variables: dict[str, Any]) -> str:
    """A template's output. A variable with attributes cannot be a NamedTuple, which loses them there."""
    if float in map(type, variables.values()):  # it would write 1.0 as 1
        variables = variables | {
            key: _Verbatim(spell(one)) for key, one in variables.items() if type(one) is float
        }
    return _engine(name.endswith(MARKDOWN_SUFFIX)).render_template(name, **variables)


@cache
def _files() -> dict[str, Path]:
    """By name: the files of templates/, and those of each systems/NAME/templates/ as NAME/FILE."""
    files = {path.relative_to(_TEMPLATES).as_posix(): path for path in _TEMPLATES.glob("*/*.j2")}
    for folder in systems.__path__:
        files |= {f"{path.parts[-3]}/{path.name}": path for path in Path(folder).glob("*/templates/*.j2")}
    return files


@cache
def _engine(markdown: bool) -> minijinja.Environment:
    return minijinja.Environment(
        loader=text_of,
        finalizer=_as_markdown if markdown else _as_yaml,
        filters={name: _verbatim(function) for name, function in FILTERS.items()},
        undefined_behavior="strict",
        auto_escape_callback=lambda _name: False,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        debug=False,
    )


def _verbatim(function: Callable[..., str]) -> Callable[..., _Verbatim]:
    return by_value(lambda *arguments: _Verbatim(function(*arguments)))


def _as_yaml(value: Any) -> str:
    if type(value) is str:
        return spell(value)
    return value.text if type(value) is _Verbatim else to_flow(value)


def _as_markdown(value: Any) -> str:
    if type(value) is str:
        return markup.markdown(value)
    return value.text if type(value) is _Verbatim else as_markdown(value)
