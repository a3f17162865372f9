"""Changed files that hold something other than objects: Helm values, kustomizations, patches, scripts."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path, PurePath

from msgspec import json

from apportion import systems
from apportion.kube import kueue_values
from apportion.kube.documents import read_documents
from apportion.kube.findings import Finding, Location, Refusal
from apportion.kube.manifest import is_object
from apportion.kube.source import MAX_FILE_BYTES, Source
from apportion.pipeline.files import CONTEXT, KUSTOMIZATION, SUFFIXES
from apportion.render.header import is_generated
from apportion.review import rules
from apportion.review.parts import provided

Contents = Mapping[str, bytes]  # by the file's path

_FOR_PEOPLE = (".md", ".rst", ".adoc", ".png", ".jpg", ".svg", ".pdf", "license", "owners", "notes.txt")
_FOR_TOOLS = (".gitignore", ".gitattributes", ".gitkeep", ".ds_store")


def unread_changes(
    old: Contents, new: Contents, reported: Sequence[Finding] = (), skipped: Collection[str] = ()
) -> Iterator[Finding]:
    """A finding for each file whose unread part is new, changed or gone. A file that only moves is none.

    The `skipped` files are unread as a whole, even if they hold manifests.
    """
    same = set(old.values()) & set(new.values())
    before, after = (
        {
            file: part
            for file, content in side.items()
            if content not in same and (part := content if file in skipped else _unread(file, content))
        }
        for side in (old, new)
    )
    kept = set(before.values()) & set(after.values())
    changed = [file for file, part in after.items() if part not in kept]
    names = {PurePath(file).name for file in changed}
    gone = [file for file, part in before.items() if part not in kept and PurePath(file).name not in names]
    refused = {found.location.file for found in reported if found.location and found.severity == "error"}
    on_both_sides = {PurePath(file).name for file in before} & {PurePath(file).name for file in after}
    for file in (*changed, *gone):
        name = PurePath(file).name
        comes_or_goes_with_bootstrap = _is_bootstrap_file(name) and name not in on_both_sides
        if file not in refused and not comes_or_goes_with_bootstrap:
            message = f"{file} changes in what is not read as a manifest, so no rule judges the change"
            hint = "read the change yourself; if a tool builds manifests from it, compare those: diff OLD NEW"
            yield rules.NOT_JUDGED.at(Location(file), message, hint)


def contents(path: str) -> dict[str, bytes]:
    """A file, or all files below a folder. A link to a folder is not followed: its target is its content."""
    if not os.path.isdir(path):
        return {path: _content(path)} if os.path.isfile(path) else {}
    found = {}
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(set(subfolders) - {".git", ".staging"})
        links = [name for name in subfolders if os.path.islink(os.path.join(folder, name))]
        for name in sorted(names + links):
            file = os.path.normpath(os.path.join(folder, name))
            found[file] = _content(file)
    return found


def _content(file: str) -> bytes:
    try:
        if not os.path.isfile(file):
            return os.fsencode(os.readlink(file))
        with Path(file).open("rb") as stream:
            return stream.read(MAX_FILE_BYTES + 1)
    except OSError:
        return b""


def _unread(file: str, content: bytes) -> bytes:
    """The part of a file that no rule sees, in a form that ignores its layout; empty if there is none."""
    name = PurePath(file).name.lower()
    if name.endswith(_FOR_PEOPLE + _FOR_TOOLS):
        return b""
    if file.endswith(kueue_values.PATCH_FILE) and is_generated(content):  # it repeats the values beside it
        return b""
    if not name.endswith(SUFFIXES):
        return content.replace(b"\r\n", b"\n")
    try:
        documents = read_documents(Source.decode(file, content), [])
    except Refusal:  # which reading the manifests reports
        return b""
    unread = [_unread_document(file, document) for document in documents]
    return json.encode(list(filter(None, unread)), order="sorted") if any(unread) else b""


def _unread_document(file: str, document: object) -> object:
    """The part of a YAML document that is read neither as a manifest nor as a context."""
    if not isinstance(document, dict):
        return document
    if PurePath(file).name == CONTEXT and "version" in document:
        return None
    if kueue_values.holds_configuration(document):
        return kueue_values.other_values(document)
    if not is_object(document):
        return document
    if not str(document.get("apiVersion")).startswith("kustomize.config.k8s.io/"):
        return None
    is_rendered = file.endswith(f"manifests/{KUSTOMIZATION}")  # there the list of files is followed
    read = ("apiVersion", "kind", "resources") if is_rendered else ("apiVersion", "kind")
    return {key: value for key, value in document.items() if key not in read}


def _is_bootstrap_file(name: str) -> bool:
    """Whether a file accompanies a sync tool's objects in bootstrap/, which have findings of their own."""
    return any(name in files for files in provided("BOOTSTRAP_FILES", systems.with_role("sync")))
