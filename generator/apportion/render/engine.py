"""Jinja, set up so that a user's text cannot change the structure of what a template writes.

In a YAML template each `{{ value }}` becomes one YAML value, quoted if need be. In a `.md.j2` template it
becomes escaped Markdown. The filter `raw` opts out of both.
"""

import re
from collections.abc import Collection
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import compiler, nodes

from apportion import systems
from apportion.kube.documents import to_flow, to_yaml
from apportion.kube.memo import by_value
from apportion.kube.scalars import is_plain_text, spell
from apportion.render import markup

_PACKAGE = Path(__file__).resolve().parent.parent
BUILT_IN = _PACKAGE / "templates"  # in the wheel
if not BUILT_IN.is_dir():
    BUILT_IN = _PACKAGE.parent.parent / "templates"  # in a checkout

# Stands for a `{{ }}` while a template's own text is examined.
_PLACEHOLDER = "\0"
# A placeholder that is a whole key, value or list item.
_WHOLE_VALUE = re.compile(r"(?:^(?: |- )*+|: ++|[\[{,] *+)\0(?= *+(?:$|[,\]}#]|:\s))", re.MULTILINE)
_HARMLESS = re.compile(r"[\w./%=+-]*")  # text that needs no quotes wherever it stands

Overrides = frozenset[tuple[str, str]]  # the name and text of each of the repository's own templates


@lru_cache(maxsize=1024)
def template(name: str, overrides: Overrides = frozenset()) -> jinja2.Template:
    """A template, compiled once for all environments. It runs in a sandbox if there are overrides."""
    return _engine(name.endswith(".md.j2"), overrides).get_template(name)


@cache
def _built_in_files() -> dict[str, Path]:
    """By name: the files of templates/, and those of each systems/NAME/templates/ as NAME/FILE."""
    folders = {"": BUILT_IN}
    for system in systems.SYSTEMS:
        package = find_spec(f"{systems.__name__}.{system.name}")
        if package and package.submodule_search_locations:
            folders[f"{system.name}/"] = Path(package.submodule_search_locations[0], "templates")
    return {
        prefix + path.relative_to(folder).as_posix(): path
        for prefix, folder in folders.items()
        for path in folder.rglob("*.j2")
    }


def built_in_names() -> Collection[str]:
    return _built_in_files().keys()


@cache
def built_in_text(name: str) -> str:
    return _built_in_files()[name].read_text(encoding="utf-8")


@lru_cache(maxsize=64)
def _engine(markdown: bool, overrides: Overrides) -> jinja2.Environment:
    own, environment_class = dict(overrides), jinja2.Environment
    if own:
        from jinja2.sandbox import ImmutableSandboxedEnvironment as environment_class

    def load(name: str) -> tuple[str, str, None] | str | None:
        if name in own:
            return own[name], name, None
        return built_in_text(name) if name in built_in_names() else None

    engine = environment_class(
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
    if own and not markdown:
        engine.code_generator_class = _TextAwareCompiler
    del engine.filters["random"]
    engine.filters.update(
        _inside_text=_inside_text,
        yaml=_block if own else _remembered_block,
        raw=lambda text: Raw(_as_text(text)),
        mermaid=lambda text: Raw(markup.mermaid(_as_text(text))),
    )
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


def _as_yaml(value: Any) -> str:
    if type(value) is str:
        return spell(value)
    if type(value) is Raw:
        return value
    return to_flow(value)


def _as_text(value: Any) -> str:
    """Only plain data is written, so that output never holds an object's address."""
    return value if isinstance(value, str) else to_flow(value)


def _inside_text(value: Any) -> Raw:
    """A value without quotes, if that is safe. Raises ValueError if not."""
    text = _as_text(value)
    if type(value) is Raw or is_plain_text(text) or _HARMLESS.fullmatch(text):
        return Raw(text)
    raise ValueError(f"{spell(text)} cannot stand inside other text; join it with ~, or add `| raw`")


def _as_markdown(value: Any) -> str:
    if type(value) is str:
        return markup.markdown(value)
    return value if type(value) is Raw else markup.markdown(_as_text(value))


def _block(value: Any, indent: int = 0) -> Raw:
    """The filter `yaml`: block style, with all lines but the first indented."""
    return Raw(to_yaml(value, " " * indent)[:-1])


# Only for built-in templates. A user's may pass values that differ, and yet are equal as JSON.
_remembered_block = by_value(_block)
