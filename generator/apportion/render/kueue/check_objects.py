"""The objects that `workers` and `provisioning` ask for. Several entries may share one."""

import re
from typing import Any, NamedTuple

from apportion.kube.fields import FieldPath, dotted
from apportion.kube.kinds import ADMISSION_CHECK, Kind
from apportion.kube.words import digest
from apportion.render.builder import Builder
from apportion.render.kueue.dialect import Dialect
from apportion.render.origin import Fields
from apportion.spec import rules

_DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_LONGEST_STEM = 54  # leaves room for a hash within a DNS label


def config_name(check: str) -> str:
    """The default name of a check's parameters. Unlike the check's own name, it must be a DNS label."""
    if _DNS_LABEL.fullmatch(check):
        return check
    return f"{check.replace('.', '-')[:_LONGEST_STEM]}-{digest(check, 8)}"


class _Request(NamedTuple):
    variables: dict[str, Any]
    fields: Fields
    entries: list[FieldPath]


class CheckObjects:
    """Collects the objects that entries ask for under one key, and renders each of them once."""

    def __init__(self, builder: Builder, dialect: Dialect, key: str) -> None:
        self._builder, self._dialect, self._key = builder, dialect, key
        self._requests: dict[tuple[str, Kind, str], _Request] = {}

    def ask(
        self, entry: FieldPath, template: str, kind: Kind, name: str, fields: Fields, **variables: Any
    ) -> None:
        """Ask for an object. `fields` maps its fields to the entry's keys, as for `Builder.add`."""
        fields = {("metadata", "name"): (self._key,), ("spec",): (self._key,), **fields}
        request = self._requests.setdefault((template, kind, name), _Request(variables, fields, []))
        if request.variables == variables:
            request.entries.append(entry)
            return
        message = f"{dotted(request.entries[0])} renders the {kind.name} {name} too, with other settings"
        hint = f"give both the same settings under `{self._key}`, or another `check` and `config`"
        self._builder.report(rules.CONFLICT, (*entry, self._key), message, hint)

    def ask_for_check(self, entry: FieldPath, name: str, controller: str, kind: Kind, config: str) -> None:
        """Ask for an AdmissionCheck, whose parameters are the object `config` of this kind."""
        variables = {"controller": controller, "config_kind": kind.name, "config": config}
        self.ask(entry, "admission-check", ADMISSION_CHECK, name, {}, **variables)

    def render(self) -> None:
        for (template, kind, name), (variables, fields, entries) in self._requests.items():
            dialect = self._dialect.after(self._builder.patches.find(kind.name, entries), kind)
            spelling = {"api_version": dialect.api_version, "has_cluster_source": dialect.has_cluster_source}
            self._builder.add(
                f"kueue/{template}.yaml.j2",
                entries[0],
                fields,
                {"name": name, **spelling, **variables},
                patched_by=entries,
            )
