"""A draft as the text of a spec and of the files that it includes."""

import re

from msgspec import structs, to_builtins

from apportion.gate.admission import Verdict
from apportion.gate.kueue import convert
from apportion.gate.rules import MISSING_SCHEMA
from apportion.importer.draft import Draft
from apportion.kube import kinds
from apportion.kube.documents import to_yaml
from apportion.kube.fields import FieldPath, Json
from apportion.kube.versions import Versions
from apportion.render.kueue import Dialect
from apportion.spec import model
from apportion.spec.edit.layout import lay_out
from apportion.spec.repository import ENVIRONMENTS

# The sections with entries, and how many levels of each are written as blocks.
_BLOCKS = {
    **dict.fromkeys(("topologies", "pools", "priorities", "cohorts", "namespaces", "devices"), 1),
    **dict.fromkeys(("policies", "expect", "waivers", "patch"), 1),
    "queues": 1,
    "spreads": 2,
}
_HEADER = (
    "# Imported. Set `versions` to what runs in the cluster, and add `sync` to hand it to Argo CD or Flux."
)
_JINJA = re.compile(r"\{[{%#]")


class Files:
    def __init__(self, name: str, draft: Draft) -> None:
        self.spec = spec_file(name)
        self.included = draft.included()
        includes = _includes(f"imported/{name}", self.included, draft.context.versions)
        data = draft.spec | _from_context(draft, self.included) | {"include": list(includes)}
        data["pools"] = {name: _in_order(pool, model.Pool) for name, pool in draft.section("pools").items()}
        self._lines: list[tuple[FieldPath, str]] = [((), _HEADER)]
        for key, value in _in_order(data, model.Spec).items():
            if value or key == "unmetered":
                self._add(key, value)
        self.texts = {f"{ENVIRONMENTS}/{file}": text for file, text in includes.items()}
        self.texts[self.spec] = "".join(f"{line}\n" for _, line in self._lines)

    def entry_at(self, line: int | None) -> FieldPath:
        return self._lines[line - 1][0] if line and line <= len(self._lines) else ()

    def _add(self, key: str, value: Json) -> None:
        if key in _BLOCKS or key == "include" or self._lines[-1][0]:
            self._lines.append(((), ""))
        if key not in _BLOCKS:
            self._lines += (((), line) for line in lay_out(key, value))
            return
        self._lines.append(((), f"{key}:"))
        for name, entry in value.items():
            blocks = 2 if "quota" in entry else _BLOCKS[key] - 1
            self._lines += (((key, name), line) for line in _entry(name, entry, blocks))


def spec_file(name: str) -> str:
    return f"{ENVIRONMENTS}/{name}.yaml"


def _entry(name: str, entry: Json, blocks: int) -> list[str]:
    """A queue has a line for each key and for each pool."""
    if not blocks:
        return list(lay_out(name, entry, "  "))
    lines = [next(lay_out(name, entry, "  ", 1))]
    return lines + [
        line for key, item in entry.items() for line in lay_out(key, item, "    ", key == "quota")
    ]


def _in_order(data: Json, shape: type[model.Spec | model.Pool]) -> Json:
    return {key: data[key] for key in shape.__struct_encode_fields__ if key in data}


def _from_context(draft: Draft, included: list[Verdict]) -> Json:
    """The versions that matter, the context's own rules, and waivers for kinds with no definition."""
    context, defaults = draft.context, structs.asdict(Versions())
    has_kueue = draft.spec.get("scheduler") != "armada" and any(
        draft.spec.get(key) for key in ("pools", "queues")
    )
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
    """A file for each kind. Kueue's objects take their API version from `versions.kueue` where they can."""
    documents: dict[str, list[str]] = {}
    api_version = Dialect.of(versions.kueue).api_version
    for verdict in included:
        manifest = verdict.manifest
        file = f"{folder}/{re.sub('[^a-z0-9]', '-', manifest.kind.lower())[:100]}.yaml"
        text = to_yaml(manifest.data)
        if (
            manifest.data.get("apiVersion") == api_version
            and _converts_by_name(verdict)
            and not _JINJA.search(text)
        ):
            body = to_yaml({key: value for key, value in manifest.data.items() if key != "apiVersion"})
            file, text = f"{file}.j2", f"apiVersion: {{{{ kueue_api_version }}}}\n{body}"
        documents.setdefault(file, []).append(text)
    return {file: "---\n".join(texts) for file, texts in sorted(documents.items())}


def _converts_by_name(verdict: Verdict) -> bool:
    data = verdict.manifest.data
    is_plain = verdict.typed and verdict.stored.type != kinds.CLUSTER_QUEUE
    return (
        is_plain and verdict.manifest.version == "v1beta1" and convert(data).get("spec") == data.get("spec")
    )
