"""Jinja, set up so that each `{{ value }}` is one safe YAML value, or escaped text in a `.md.j2` file."""

import re
from functools import cache, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import compiler, nodes

from apportion.kube.documents import to_flow, to_yaml
from apportion.kube.scalars import is_plain_text, spell
from apportion.render import markup

_PACKAGE = Path(__file__).resolve().parent.parent
# In the wheel they lie inside the package, and in a checkout beside the source root.
BUILT_IN = (
    _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent.parent / "templates"
)


# A NUL, which stands for a `{{ }}`, that is a whole key, value or item.
_WHOLE_VALUE = re.compile(r"(?:^(?: |- )*+|: ++|[\[{,] *+)\0(?= *+(?:$|[,\]}#]|:\s))", re.MULTILINE)
_HARMLESS = re.compile(r"[\w./%=+-]*")

Overrides = frozenset[tuple[str, str]]  # names and texts


@lru_cache(maxsize=1024)
def template(name: str, overrides: Overrides = frozenset()) -> jinja2.Template:
    """Compiled once for all environments. With any text of the user's, it runs in a sandbox."""
    return _engine(name.endswith(".md.j2"), overrides).get_template(name)


@cache
def built_in_names() -> frozenset[str]:
    return frozenset(path.relative_to(BUILT_IN).as_posix() for path in BUILT_IN.rglob("*.j2"))


@cache
def built_in_text(name: str) -> str:
    return (BUILT_IN / name).read_text(encoding="utf-8")


@lru_cache(maxsize=64)
def _engine(markdown: bool, overrides: Overrides) -> jinja2.Environment:
    own, kind = dict(overrides), jinja2.Environment
    if own:
        from jinja2.sandbox import ImmutableSandboxedEnvironment as kind

    def load(name: str) -> tuple[str, str, None] | str | None:
        if name in own:
            return own[name], name, None
        return built_in_text(name) if name in built_in_names() else None

    engine = kind(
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
    # Jinja's own answer is a ChainMap, which costs more than most templates do.
    engine.make_globals = lambda _: engine.globals  # type: ignore[method-assign, assignment]
    if own and not markdown:
        engine.code_generator_class = _TextAwareCompiler
    del engine.filters["random"]
    engine.filters.update(
        _inside_text=_inside_text,
        yaml=_block,
        raw=lambda text: Raw(_as_text(text)),
        mermaid=lambda text: Raw(markup.mermaid(_as_text(text))),
    )
    return engine


class _TextAwareCompiler(compiler.CodeGenerator):
    """In `name: team-{{ name }}`, the quotes that a whole value may need would become part of the text."""

    def visit_Template(self, node: nodes.Template, frame: compiler.Frame | None = None) -> None:
        for output in list(node.find_all(nodes.Output)):
            texts = [part.data if isinstance(part, nodes.TemplateData) else "\0" for part in output.nodes]
            whole = {match.end() for match in _WHOLE_VALUE.finditer("".join(texts))}
            for index, end in enumerate(accumulate(map(len, texts))):
                if texts[index] == "\0" and end not in whole:
                    part = output.nodes[index]
                    wrapped = nodes.Filter(part, "_inside_text", [], [], None, None, lineno=part.lineno)
                    output.nodes[index] = wrapped
        super().visit_Template(node.set_environment(self.environment), frame)  # type: ignore[arg-type]


class Raw(str):
    """Text that is written as it is."""


def _as_yaml(value: Any) -> str:
    if type(value) is str:
        return spell(value)
    return value if type(value) is Raw else to_flow(value)


def _as_text(value: Any) -> str:
    """Only plain data is written, so that output never holds an object's address."""
    return value if isinstance(value, str) else to_flow(value)


def _inside_text(value: Any) -> Raw:
    text = _as_text(value)
    if type(value) is Raw or is_plain_text(text) or _HARMLESS.fullmatch(text):
        return Raw(text)
    raise ValueError(f"{spell(text)} cannot stand inside other text; join it with ~, or add `| raw`")


def _as_markdown(value: Any) -> str:
    return value if type(value) is Raw else markup.markdown(_as_text(value))


def _block(value: Any, indent: int = 0) -> Raw:
    """The filter `yaml`: block style, with all lines but the first indented."""
    return Raw(to_yaml(value, " " * indent)[:-1])
