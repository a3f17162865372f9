"""A manifest is an object with its identity and the place it came from. This module finds those in a file."""

from collections.abc import Iterator
from typing import Any, Self

from msgspec import Struct, structs

from apportion import systems
from apportion.kube import kinds, kueue_values, rules
from apportion.kube.documents import read_documents
from apportion.kube.fields import FieldPath, Json
from apportion.kube.findings import Finding, Location, Origin, Refusal
from apportion.kube.kinds import Kind
from apportion.kube.memo import Memo
from apportion.kube.source import MAX_FAULTS, Source

Identity = tuple[str, str, str, str]  # group, kind, namespace and name


class FileOrigin(Struct):
    """Where an object stands in a file: the index of its document, and its path there if it is in a List."""

    source: Source
    document: int = 0
    prefix: FieldPath = ()
    secret: bool = False  # if so, findings quote none of its lines

    def within(self, *path: str | int) -> "FileOrigin":
        """The origin of a part of this document."""
        return FileOrigin(self.source, self.document, self.prefix + path)

    def locate(self, path: FieldPath) -> Location:
        location = self.source.locate(self.document, self.prefix + path)
        if self.secret:
            return structs.replace(location, excerpt="")
        return location


class ValuesOrigin(FileOrigin):
    """Where Kueue's Configuration stands as text, within the values of its Helm chart."""

    values: Json = {}

    def locate(self, path: FieldPath) -> Location:
        outer = self.within()
        return kueue_values.locate_setting(self.values, outer, path) or outer.locate(())


class Manifest(Struct):
    """A Kubernetes object, or a configuration file of an optional system, whose `version` is empty.

    `data` is shared and never changed. A name or namespace that is missing, or is not text, is empty.
    """

    data: Json
    origin: Origin
    group: str
    version: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, data: Json, origin: Origin) -> Self:
        """Wrap data for which `is_object` holds."""
        if system_file := _identify_system_file(data):
            kind, name = system_file
            return cls(data, origin, kind.group, "", kind.name, "", name)
        group, _, version = data["apiVersion"].rpartition("/")
        metadata = data.get("metadata")
        if not isinstance(metadata, dict):
            metadata = {}
        name = _text(metadata.get("name") or metadata.get("generateName"))
        return cls(data, origin, group, version, data["kind"], _text(metadata.get("namespace")), name)

    @property
    def type(self) -> tuple[str, str]:
        """The group and kind, as a pair that compares equal to a `Kind`."""
        return self.group, self.kind

    @property
    def identity(self) -> Identity:
        return self.group, self.kind, self.namespace, self.name

    @property
    def ref(self) -> str:
        """`Kind/name` or `Kind/namespace/name`."""
        if self.namespace:
            return f"{self.kind}/{self.namespace}/{self.name}"
        return f"{self.kind}/{self.name}"


_manifests_by_text: Memo[list[Manifest]] = Memo()


def read_manifests(source: Source, findings: list[Finding]) -> list[Manifest]:
    """The objects of a source, with lists unwrapped. All faults go to `findings`.

    Faultless text that stands in many files is not read for each.
    """
    text = source.text
    if known := _manifests_by_text.get(text):
        return [_found_in(source, manifest) for manifest in known]
    faults_before = len(findings)
    manifests = _read_manifests(source, findings)
    if len(findings) == faults_before and _manifests_by_text.wants(text, len(text)):
        _manifests_by_text[text] = [_found_in(source, manifest) for manifest in manifests]
    return manifests


def _found_in(source: Source, manifest: Manifest) -> Manifest:
    """A copy of a manifest, at the same place in a file that has the same text."""
    assert isinstance(manifest.origin, FileOrigin)
    return structs.replace(manifest, origin=structs.replace(manifest.origin, source=source))


def _read_manifests(source: Source, findings: list[Finding]) -> list[Manifest]:
    try:
        documents = read_documents(source, findings)
    except Refusal as refusal:
        findings.extend(refusal.findings)
        return []
    manifests: list[Manifest] = []
    faults: list[Finding] = []
    for index, document in enumerate(documents):
        if document is not None:
            manifests += _objects(document, FileOrigin(source, index), faults)
    findings += faults
    return manifests


def is_object(data: Any) -> bool:
    """Whether a document has an apiVersion and a kind, or is a configuration file of an optional system."""
    if not isinstance(data, dict):
        return False
    if _text(data.get("apiVersion")) and _text(data.get("kind")):
        return True
    return kueue_values.holds_configuration(data) or _identify_system_file(data) is not None


def _identify_system_file(data: Json) -> tuple[Kind, str] | None:
    """The kind and name of a system's own configuration file, as the system's `files` part sees it."""
    api_version = data.get("apiVersion")
    if isinstance(api_version, str):
        # Every object comes this way, so only the system that owns its API group is asked.
        owner = systems.of_group(api_version.rpartition("/")[0])
        if owner is None:
            return None
        candidates = systems.parts("files", [owner])
    else:
        candidates = systems.parts("files")
    return next(filter(None, (files.identify(data) for files in candidates)), None)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _missing_type_keys(data: Json) -> list[str]:
    return [key for key in ("apiVersion", "kind") if not _text(data.get(key))]


def _objects(data: Any, origin: FileOrigin, findings: list[Finding]) -> Iterator[Manifest]:
    """The objects of one document: the document itself, or the items of a List."""
    if len(findings) > MAX_FAULTS:
        return
    if not is_object(data):
        if len(findings) == MAX_FAULTS:
            findings.append(_too_many_faults(origin.source))
        else:
            findings.append(_not_an_object(data, origin))
    elif kueue_values.holds_configuration(data):
        if configuration := kueue_values.read_configuration(data, origin, findings):
            within_text = ValuesOrigin(origin.source, origin.document, origin.prefix, values=data)
            yield Manifest.of(configuration, within_text)
    elif _is_list(data):
        # A typed list, as the server returns it, leaves the type off its items.
        implied_type = {"apiVersion": data["apiVersion"], "kind": data["kind"].removesuffix("List")}
        for index, item in enumerate(data["items"] or ()):
            if isinstance(item, dict) and "kind" not in item:
                item = implied_type | item
            yield from _objects(item, origin.within("items", index), findings)
    else:
        manifest = Manifest.of(data, origin)
        origin.secret = manifest.type == kinds.SECRET
        yield manifest


def _is_list(data: Json) -> bool:
    return (
        "items" in data and str(data.get("kind")).endswith("List") and isinstance(data["items"], list | None)
    )


def _too_many_faults(source: Source) -> Finding:
    message = f"more than {MAX_FAULTS} documents are not objects, so the rest of the file was not read"
    return rules.LIMIT.at(
        Location(source.name), message, "keep files that are not manifests out of the input"
    )


def _not_an_object(data: Any, origin: FileOrigin) -> Finding:
    if not isinstance(data, dict):  # bare text, which may be a token or a key and so is not quoted
        data, origin = {}, structs.replace(origin, secret=True)
    missing = _missing_type_keys(data)
    hint = f"set {' and '.join(missing)}, or keep files that are not manifests out of the input"
    looks_like_a_spec = data.keys() & {"version", "extends"} and data.keys() & {"pools", "queues"}
    if looks_like_a_spec:
        hint = "`apportion render` checks a spec, and --context takes a context"
    return rules.NOT_AN_OBJECT.at(origin.locate(()), f"this document has no {' and no '.join(missing)}", hint)


def of_kind(manifests: list[Manifest], kind: Kind) -> list[Manifest]:
    return [manifest for manifest in manifests if manifest.kind == kind.name and manifest.group == kind.group]
