"""The files that `import` writes: the spec, and the manifests that the spec includes as they are."""

import json
import re
from collections import Counter
from functools import cache

from msgspec import structs, to_builtins

from apportion import systems
from apportion.gate.kueue import convert
from apportion.gate.rules import MISSING_SCHEMA
from apportion.gate.verdict import Verdict
from apportion.importer.draft import Draft
from apportion.kube import kinds
from apportion.kube.documents import to_flow, to_yaml
from apportion.kube.fields import FieldPath, Json
from apportion.kube.findings import Location
from apportion.kube.versions import Versions
from apportion.kube.words import listing
from apportion.render.kueue.dialect import Dialect
from apportion.spec import model
from apportion.spec.edit.writer import block_lines
from apportion.spec.repository import ENVIRONMENTS

_SECTIONS = (
    *("topologies", "pools", "priorities", "cohorts", "queues", "namespaces", "devices", "spreads"),
    *("patch", "policies", "expect", "waivers"),
)
_HEADER = "# Imported. Set `versions` to what runs in the cluster, and add `sync` to hand it to {tools}."
_RETRY_DEFAULT = ("retryDelayMinutes", 15)  # of an AdmissionCheck; v1beta2 has no such field
_ENTRY_COLUMN, _KEY_COLUMN, _POOL_COLUMN = 2, 4, 6
_JINJA = re.compile(r"\{[{%#]")


class Files:
    """A draft as text. `texts` holds each file by its path, and `spec` is the path of the spec among them."""

    def __init__(self, name: str, draft: Draft) -> None:
        self.spec = spec_file(name)
        self.included = draft.included()
        includes = _includes(f"imported/{name}", self.included, draft.context.versions)
        data = draft.spec | _from_context(draft, self.included) | {"include": list(includes)}
        data["pools"] = {
            name: _in_order(pool, model.PoolEntry) for name, pool in draft.section("pools").items()
        }
        self._lines: list[tuple[FieldPath, str]] = [((), _header())]
        for key, value in _in_order(data, model.Spec).items():
            if value or key in ("unmetered", "kueue"):
                self._add(key, value)
        self.texts = {f"{ENVIRONMENTS}/{file}": text for file, text in includes.items()}
        self.texts[self.spec] = "".join(f"{line}\n" for _, line in self._lines)

    def entry_at(self, location: Location | None) -> FieldPath:
        """The entry of the spec at a location, such as ("queues", "vision"). Empty outside every entry."""
        if location and location.line and location.file == self.spec:
            return self._lines[min(location.line, len(self._lines)) - 1][0]
        return ()

    def _add(self, key: str, value: Json) -> None:
        """Add the lines of one top-level key, and note for each line the entry that it belongs to."""
        previous_entry, _ = self._lines[-1]
        if key in _SECTIONS or key == "include" or previous_entry:
            self._lines.append(((), ""))
        if key not in _SECTIONS:
            self._lines += (((), line) for line in block_lines({key: value}))
            return
        self._lines.append(((), f"{key}:"))
        for name, entry in value.items():
            self._lines += (((key, name), line) for line in _entry_lines(name, entry))


def _header() -> str:
    return _HEADER.format(tools=listing((tool.title for tool in systems.with_role("sync")), "or"))


def spec_file(name: str) -> str:
    return f"{ENVIRONMENTS}/{name}.yaml"


def _entry_lines(name: str, entry: Json | list[str]) -> list[str]:
    """The lines of an entry. One with quota or subsets gets a line for each key, and the others one in all.

    Laying out YAML is the slowest step of a large import. So each key, and each pool of a `quota`, is laid
    out by itself and remembered: entries have many in common, and the next trial differs only in its patches.
    """
    if isinstance(entry, list) or entry.keys().isdisjoint(("quota", "subsets")):
        return _lines_of(name, json.dumps(entry), _ENTRY_COLUMN)
    lines = [f"{' ' * _ENTRY_COLUMN}{to_flow(name)}:"]
    for key, value in entry.items():
        if key == "quota" and value:
            lines.append(f"{' ' * _KEY_COLUMN}quota:")
            for pool, quota in value.items():
                lines += _lines_of(pool, json.dumps(quota), _POOL_COLUMN)
        else:
            lines += _lines_of(key, json.dumps(value), _KEY_COLUMN)
    return lines


@cache
def _lines_of(key: str, value_as_json: str, column: int) -> list[str]:
    return block_lines({key: json.loads(value_as_json)}, column)


def _in_order(data: Json, shape: type[model.Spec | model.PoolEntry]) -> Json:
    return {key: data[key] for key in shape.__struct_encode_fields__ if key in data}


def _from_context(draft: Draft, included: list[Verdict]) -> Json:
    """The versions that matter, the context's own rules, and waivers for kinds with no definition."""
    context, defaults = draft.context, structs.asdict(Versions())
    has_kueue = draft.scheduler.uses_kueue and (draft.spec.get("pools") or draft.spec.get("queues"))
    versions = {
        system: version
        for system, version in structs.asdict(context.versions).items()
        if version != defaults[system] or (system == "kueue" and has_kueue)
    }
    waivers = {
        f"no-schema-for-{verdict.stored.kind.lower()}": {
            "rule": MISSING_SCHEMA.name,
            "object": f"{verdict.stored.kind}/*",
            "reason": "imported without its definition, which `apportion schema add` can pin",
        }
        for verdict in included
        if any(finding.rule == MISSING_SCHEMA.name for finding in verdict.findings)
    }
    if any(waiver.rule == MISSING_SCHEMA.name for waiver in context.waivers.values()):
        waivers = {}
    stated = {key: to_builtins(getattr(context, key)) for key in ("policies", "expect", "waivers")}
    return stated | {"versions": versions, "waivers": stated["waivers"] | waivers}


def _includes(folder: str, included: list[Verdict], versions: Versions) -> dict[str, str]:
    """The text of the included manifests by file name, with one file for each kind."""
    documents: dict[str, list[str]] = {}
    copies = Counter(verdict.stored.identity for verdict in included)
    for verdict in included:
        is_single = copies[verdict.stored.identity] == 1  # copies stay in one file, and so in their order
        template = _version_template(verdict, versions) if is_single else None
        stem = re.sub("[^a-z0-9]", "-", verdict.manifest.kind.lower())[:100]
        file = f"{folder}/{stem}.yaml{'.j2' if template else ''}"
        documents.setdefault(file, []).append(template or to_yaml(verdict.manifest.data))
    return {file: "---\n".join(texts) for file, texts in sorted(documents.items())}


def _version_template(verdict: Verdict, versions: Versions) -> str | None:
    """A v1beta1 object that reads the same at v1beta2, as a template that follows `versions.kueue`."""
    data, storage_version = verdict.manifest.data, Dialect.of(versions.kueue).api_version
    if not (verdict.typed and data.get("apiVersion") == storage_version == f"{kinds.KUEUE}/v1beta1"):
        return None
    body = {key: value for key, value in data.items() if key != "apiVersion"}
    if body.get("spec"):
        body["spec"] = {key: value for key, value in body["spec"].items() if (key, value) != _RETRY_DEFAULT}
    text = to_yaml(body)
    if (body.get("spec") and convert(data)["spec"] != body["spec"]) or _JINJA.search(text):
        return None
    return f"apiVersion: {{{{ kueue_api_version }}}}\n{text}"
