"""Jinja templates: the built-in ones, a repository's overrides, and included ones.

Every `{{ value }}` becomes one safe YAML value, or escaped text in a `.md.j2` template.
"""

import traceback
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import jinja2

from apportion.kube.documents import to_flow, to_yaml
from apportion.kube.findings import Finding, Location, Refusal, near_match
from apportion.kube.rules import LIMIT
from apportion.kube.scalars import spell
from apportion.kube.source import Source
from apportion.render import markup, rules, sandbox
from apportion.spec.repository import TEMPLATES, read_inside

_PACKAGE = Path(__file__).resolve().parent.parent
# In the wheel they lie inside the package, and in a checkout beside the source root.
BUILT_IN = (
    _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent.parent / "templates"
)


class Raw(str):
    """Text that is written as it is."""


def _as_yaml(value: Any) -> str:
    if type(value) is str:
        return spell(value)
    return value if type(value) is Raw else to_flow(value)


def _as_text(value: Any) -> str:
    """Only plain data is written, so that output never holds an object's address."""
    return value if isinstance(value, str) else to_flow(value)


def _as_markdown(value: Any) -> str:
    return value if type(value) is Raw else markup.markdown(_as_text(value))


def _block(value: Any, indent: int = 0) -> Raw:
    """The filter `yaml`: block style, with all lines but the first indented."""
    return Raw(to_yaml(value, " " * indent)[:-1])


def _engine(kind: type[jinja2.Environment], load: Callable[[str], Any], markdown: bool) -> jinja2.Environment:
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
    engine.make_globals = lambda _: engine.globals  # type: ignore[method-assign, assignment]  # a ChainMap is slow
    del engine.filters["random"]
    engine.filters.update(
        yaml=_block,
        raw=lambda text: Raw(_as_text(text)),
        mermaid=lambda text: Raw(markup.mermaid(_as_text(text))),
    )
    return engine


@cache
def _built_in_names() -> frozenset[str]:
    return frozenset(path.relative_to(BUILT_IN).as_posix() for path in BUILT_IN.rglob("*.j2"))


def _read_built_in(name: str) -> str | None:
    return (BUILT_IN / name).read_text(encoding="utf-8") if name in _built_in_names() else None


@cache
def _built_in_engine(markdown: bool) -> jinja2.Environment:
    return _engine(jinja2.Environment, _read_built_in, markdown)


def template_name(source: Source) -> str:
    return f"./{source.name}"


@cache
def _built_in(name: str) -> jinja2.Template:
    return _built_in_engine(name.endswith(".md.j2")).get_template(name)


class Templates:
    """The templates of the repository in the working directory."""

    def __init__(self) -> None:
        self.own: dict[str, Source] = {}
        folder = Path(TEMPLATES)
        if folder.resolve() != BUILT_IN:
            names = (path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*.j2")))
            self.own = {name: read_inside(f"{TEMPLATES}/{name}") for name in names}
        self._included: dict[str, Source] = {}

    def render(self, name: str, variables: dict[str, Any]) -> str:
        """Raises a Refusal."""
        if not self.own and name not in self._included:
            return _built_in(name).render(variables)
        return self._sandboxed(name, variables)

    def include(self, source: Source) -> None:
        """Make a file from the spec's `include` known, under its `template_name`."""
        self._included[template_name(source)] = source

    def source(self, name: str) -> Source | None:
        """A template's file, if it is the repository's own."""
        return self.own.get(name) or self._included.get(name)

    def check(self) -> Iterator[Finding]:
        """The repository's templates that do not compile or are never used."""
        sources = self.own | self._included
        for name, source in sources.items():
            try:
                self._sandboxed(name, None)
            except Refusal as refusal:
                yield from refusal.findings
            is_used = name in _built_in_names() or name in self._included
            if not is_used and not any(name in other.text for other in sources.values()):
                hint = near_match(name, _built_in_names(), "to add objects, name a template under `include`")
                yield rules.UNUSED_TEMPLATE.at(source.at(0), f"{source.name} overrides nothing", hint)

    @cached_property
    def _sandboxes(self) -> list[jinja2.Environment]:
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        return [_engine(ImmutableSandboxedEnvironment, self._load, markdown) for markdown in (False, True)]

    def _load(self, name: str) -> tuple[str, str, None] | str | None:
        source = self.source(name)
        return (source.text, name, None) if source else _read_built_in(name)

    def _sandboxed(self, name: str, variables: dict[str, Any] | None) -> str:
        """Render a template, or with no variables only compile it."""
        engine = self._sandboxes[name.endswith(".md.j2")]
        try:
            with sandbox.limited():
                template = engine.get_template(name)
                text = "" if variables is None else template.render(variables)
            if len(text) > sandbox.MAX_OUTPUT:
                raise MemoryError
            text.encode()  # half a surrogate pair is not text
            return text
        except sandbox.TimeLimit as error:
            message = f"the template runs for more than {sandbox.MAX_SECONDS} seconds"
            raise Refusal(LIMIT.at(self._blame(name, error), message, "shorten its loops")) from None
        except (MemoryError, RecursionError) as error:
            message = "the template takes too much memory, nests too deeply or writes too much"
            raise Refusal(LIMIT.at(self._blame(name, error), message, "make it do less")) from None
        except Exception as error:  # a template can raise anything
            message = (
                f"there is no template {error}" if isinstance(error, jinja2.TemplateNotFound) else str(error)
            )
            hint = "the built-in template of the same path shows the syntax and the variables"
            raise Refusal(rules.TEMPLATE.at(self._blame(name, error), message.split("\n")[0], hint)) from None

    def _blame(self, name: str, error: BaseException) -> Location:
        """The innermost line of the repository's own templates that was running."""
        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
            if source := self.source(frame.f_code.co_filename):
                return source.at(min(line - 1, source.text.rstrip().count("\n")))
        source = self.source(name)
        return source.at(0) if source else Location(f"{TEMPLATES}/{name}", 1)
