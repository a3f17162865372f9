"""Jinja's sandbox, which runs a repository's own templates, and the built-in ones that use those."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate
from typing import Any

import jinja2
from jinja2 import compiler, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from apportion.kube.documents import to_flow
from apportion.kube.scalars import is_plain_text, spell
from apportion.render import built_in
from apportion.render.values import FILTERS, MARKDOWN_SUFFIX, as_markdown, as_text

# Stands for a `{{ }}` while a template's own text is examined.
_PLACEHOLDER = "\0"
# A placeholder that is a whole key, value or list item.
_WHOLE_VALUE = re.compile(r"(?:^(?: |- )*+|: ++|[\[{,] *+)\0(?= *+(?:$|[,\]}#]|:\s))", re.MULTILINE)
_HARMLESS = re.compile(r"[\w./%=+-]*")  # text that needs no quotes wherever it stands

Overrides = frozenset[tuple[str, str]]  # the name and text of each of the repository's own templates


@lru_cache(maxsize=1024)
def template(name: str, overrides: Overrides) -> jinja2.Template:
    """A template, compiled once for all environments."""
    return _engine(name.endswith(MARKDOWN_SUFFIX), overrides).get_template(name)


def describe(error: Exception) -> str:
    """What went wrong in a template, in one line."""
    if isinstance(error, jinja2.TemplateNotFound):
        return f"there is no template {error}"
    return str(error).split("\n")[0]


@lru_cache(maxsize=64)
def _engine(markdown: bool, overrides: Overrides) -> jinja2.Environment:
    own = dict(overrides)

    def load(name: str) -> tuple[str, str, None] | str | None:
        if name in own:
            return own[name], name, None
        return built_in.text_of(name) if name in built_in.names() else None

    engine = ImmutableSandboxedEnvironment(
        loader=jinja2.FunctionLoader(load),
        finalize=_as_markdown if markdown else _as_yaml,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        cache_size=-1,
        optimized=False,
    )
    engine.globals = {name: engine.globals[name] for name in ("range", "dict", "namespace")}
    # Jinja would build a ChainMap of globals for each render, which costs more than most templates do.
    engine.make_globals = lambda _: engine.globals  # type: ignore[method-assign, assignment]
    if not markdown:
        engine.code_generator_class = _TextAwareCompiler
    del engine.filters["random"]
    engine.filters.update({name: _raw(function) for name, function in FILTERS.items()})
    engine.filters["_inside_text"] = _inside_text
    return engine


class _TextAwareCompiler(compiler.CodeGenerator):
    """Passes each `{{ }}` that stands inside other text through `_inside_text`.

    In `name: team-{{ name }}`, the quotes that a whole value may need would become part of the text.
    """

    def visit_Template(self, node: nodes.Template, frame: compiler.Frame | None = None) -> None:
        for output in list(node.find_all(nodes.Output)):
            texts = [
                part.data if isinstance(part, nodes.TemplateData) else _PLACEHOLDER for part in output.nodes
            ]
            whole = {match.end() for match in _WHOLE_VALUE.finditer("".join(texts))}
            for index, end in enumerate(accumulate(map(len, texts))):
                if texts[index] == _PLACEHOLDER and end not in whole:
                    part = output.nodes[index]
                    wrapped = nodes.Filter(part, "_inside_text", [], [], None, None, lineno=part.lineno)
                    output.nodes[index] = wrapped
        super().visit_Template(node.set_environment(self.environment), frame)  # type: ignore[arg-type]


class Raw(str):
    """Text that is written as it is."""


def _raw(function: Callable[..., str]) -> Callable[..., Raw]:
    return lambda *arguments, **keywords: Raw(function(*arguments, **keywords))


def _as_yaml(value: Any) -> str:
    return value if type(value) is Raw else to_flow(value)


def _as_markdown(value: Any) -> str:
    return value if type(value) is Raw else as_markdown(value)


def _inside_text(value: Any) -> Raw:
    """A value without quotes, if that is safe. Raises ValueError if not."""
    text = as_text(value)
    if type(value) is Raw or is_plain_text(text) or _HARMLESS.fullmatch(text):
        return Raw(text)
    raise ValueError(f"{spell(text)} cannot stand inside other text; join it with ~, or add `| raw`")
