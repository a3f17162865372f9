"""A repository's templates: the built-in ones, its overrides of them, and those that a spec includes."""

import contextlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from apportion.kube.findings import Finding, Location, Refusal, near_match
from apportion.kube.manifest import Manifest, read_manifests
from apportion.kube.memo import by_value
from apportion.kube.rules import LIMIT
from apportion.kube.source import Source
from apportion.render import built_in, rules, sandbox
from apportion.spec.repository import TEMPLATES, files_below, read_inside


def template_name(source: Source) -> str:
    """The name under which an included file is rendered. It cannot clash with a built-in template's."""
    return f"./{source.name}"


def _is_built_in(name: str, source: Source) -> bool:
    """An exact copy overrides nothing, so output is the same however apportion was installed."""
    return name in built_in.names() and source.text == built_in.text_of(name)


@by_value
def _built_in_yaml(name: str, variables: dict[str, Any]) -> str:
    """No built-in YAML template names the environment, so its output serves every one that asks for it."""
    return built_in.render(name, variables)


class Templates:
    """The templates that one environment can use. The repository's `own` run in a sandbox, on a budget."""

    def __init__(self) -> None:
        names = []
        if Path(TEMPLATES).is_dir():
            names = [path.removeprefix(f"{TEMPLATES}/") for path in files_below(TEMPLATES)]
        sources = {
            name: read_inside(f"{TEMPLATES}/{name}")
            for name in names
            if name.endswith(".j2") or f"{name}.j2" in built_in.names()
        }
        self.own = {name: source for name, source in sources.items() if not _is_built_in(name, source)}
        self._runs_own: dict[str, bool] = {}
        self._budget = sandbox.Budget()

    def include(self, source: Source) -> None:
        """Make a file from the spec's `include` known, under its `template_name`."""
        self.own[template_name(source)] = source

    def source(self, name: str) -> Source | None:
        """A template's file, if it is the repository's own."""
        return self.own.get(name)

    def render(self, name: str, variables: dict[str, Any], environment: str) -> str:
        """A template's output. Raises a Refusal if one of the repository's own templates fails."""
        if self.own and self._runs_own_template(name):
            return self._sandboxed(name, {"environment": environment, **variables})
        if name.endswith(".yaml.j2"):
            return _built_in_yaml(name, variables)
        return built_in.render(name, {"environment": environment, **variables})

    def read(self, name: str, text: str, problems: list[Finding]) -> list[Manifest]:
        """The objects in a template's output. Parsing a user's output counts towards the budget."""
        if not self.own or not self._runs_own_template(name):
            return read_manifests(Source(name, text), problems)
        with self._limited(name):
            self._budget.spend_documents(text.count("\n---"))  # known before any is parsed
            manifests = read_manifests(Source(name, text), problems)
            self._budget.spend_documents(max(len(manifests) - text.count("\n---"), 0))
            return manifests

    def check(self) -> Iterator[Finding]:
        """The repository's templates that do not compile or are never used."""
        for name, source in self.own.items():
            try:
                self._sandboxed(name, None)
            except Refusal as refusal:
                yield from refusal.findings
            is_used = name in built_in.names() or name == template_name(source)
            if not is_used and not any(name in other.text for other in self.own.values()):
                hint = near_match(name, built_in.names(), "to add objects, name a template under `include`")
                yield rules.UNUSED_TEMPLATE.at(source.at(0), f"{source.name} overrides nothing", hint)

    def _runs_own_template(self, name: str) -> bool:
        """Whether a template is the repository's own, or is a built-in one that includes such a template."""
        if name not in self._runs_own:
            self._runs_own[name] = name in self.own or any(
                f'"{other}"' in built_in.text_of(name) for other in self.own
            )
        return self._runs_own[name]

    @cached_property
    def _overrides(self) -> frozenset[tuple[str, str]]:
        """The repository's own templates for the engine. It is cached, so `include` must come first."""
        return frozenset((name, source.text) for name, source in self.own.items())

    def _sandboxed(self, name: str, variables: dict[str, Any] | None) -> str:
        """Render a template, or with no variables only compile it."""
        from apportion.render import engine

        with self._limited(name):
            template = engine.template(name, self._overrides)
            if variables is None:
                return ""
            return self._budget.output(template.render(variables))

    @contextlib.contextmanager
    def _limited(self, name: str) -> Iterator[None]:
        """Run within the budget, and turn whatever goes wrong into a Refusal at the template's line."""
        try:
            with self._budget.limited():
                yield
        except sandbox.DocumentLimit as error:
            message = f"the environment's templates write more than {sandbox.MAX_DOCUMENTS:,} documents"
            raise Refusal(LIMIT.at(self._failing_line(name, error), message, "shorten their loops")) from None
        except sandbox.TimeLimit as error:
            message = f"the environment's templates run for more than {sandbox.MAX_SECONDS} seconds"
            raise Refusal(LIMIT.at(self._failing_line(name, error), message, "shorten their loops")) from None
        except (MemoryError, RecursionError) as error:
            message = "the template takes too much memory, nests too deeply or writes too much"
            hint = "shorten its loops and strings, and make sure that it does not include itself"
            raise Refusal(LIMIT.at(self._failing_line(name, error), message, hint)) from None
        except Exception as error:  # a template can raise anything
            from apportion.render.engine import describe

            hint = "this is Jinja; the built-in templates show the syntax and the variables"
            raise Refusal(rules.TEMPLATE.at(self._failing_line(name, error), describe(error), hint)) from None

    def _failing_line(self, name: str, error: BaseException) -> Location:
        """The innermost line of the repository's own templates that was running."""
        import traceback

        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
            if source := self.source(frame.f_code.co_filename):
                return source.at(min(line - 1, source.text.rstrip().count("\n")))
        source = self.source(name)
        return source.at(0) if source else Location(f"{TEMPLATES}/{name}", 1)
