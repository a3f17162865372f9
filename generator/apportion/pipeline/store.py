"""Writing to out/ without ever leaving it half changed.

A `plan` compares an environment's files with its folder. Changed files are staged in out/.staging, and
`commit` moves them in once every environment has passed. Only files with the generated header are replaced
or removed.
"""

import contextlib
import errno
import fcntl
import itertools
import os
import shutil
import sys
from collections.abc import Iterator

from msgspec import Struct

from apportion.kube.atomic import uninterrupted
from apportion.kube.findings import Finding, Location
from apportion.kube.source import read_bytes
from apportion.pipeline import rules
from apportion.render.files import KUSTOMIZATION
from apportion.render.header import is_generated
from apportion.spec.repository import OUT

STAGING = f"{OUT}/.staging"
_UNCHANGED = f"so nothing in {OUT}/ was changed"


class Plan(Struct):
    """What must happen in one environment's folder. Paths are within it."""

    name: str
    create: list[str] = []
    replace: dict[str, int] = {}  # each with the first line that differs
    remove: list[str] = []
    findings: list[Finding] = []

    @property
    def folder(self) -> str:
        return f"{OUT}/{self.name}"


def plan(name: str, files: dict[str, bytes]) -> Plan:
    """What it takes for an environment's folder to hold these files."""
    result = Plan(name)
    if os.path.lexists(result.folder) and not _is_folder(result.folder):
        result.findings.append(_in_the_way(result.folder))
        return result
    present = {}
    if os.path.isdir(result.folder):
        present = dict(_scan(result.folder, ""))
    for path, entry in present.items():
        if entry.is_dir(follow_symlinks=False):
            blocks = path in files
        elif not entry.is_file(follow_symlinks=False):
            blocks = path in files or _is_above(path, files)
        else:
            blocks = _compare(entry.path, path, files, result)
        if blocks:
            result.findings.append(_in_the_way(entry.path))
    result.create = [path for path in files if path not in present]
    return result


def _compare(file: str, path: str, files: dict[str, bytes], result: Plan) -> bool:
    """Plan for a regular file. True if it is someone else's and in the way."""
    wanted = files.get(path)
    content = read_bytes(file, enough=2 * len(wanted or b""))
    if content == wanted or content.replace(b"\r\n", b"\n") == wanted:
        return False
    if not is_generated(content):
        return wanted is not None or _is_above(path, files)
    if wanted is None:
        result.remove.append(path)
    else:
        pairs = enumerate(itertools.zip_longest(content.splitlines(), wanted.splitlines()), 1)
        result.replace[path] = next((line for line, (old, new) in pairs if old != new), 1)
    return False


def stage(change: Plan, files: dict[str, bytes]) -> None:
    """Write the new and changed files to the staging folder."""
    paths = [*change.create, *change.replace]
    try:
        for folder in {os.path.dirname(path) for path in paths}:
            os.makedirs(f"{STAGING}/{change.name}/{folder}", exist_ok=True)
        for path in paths:
            _create(f"{STAGING}/{change.name}/{path}", files[path])
    except OSError as error:
        raise OSError(error.errno, f"{error.strerror}, {_UNCHANGED}", change.folder) from None


def _create(file: str, content: bytes) -> None:
    """Write a new file. `open` would double the system calls, and a fleet has tens of thousands of files."""
    descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    try:
        while content:
            content = content[os.write(descriptor, content) :]
    finally:
        os.close(descriptor)


def commit(changes: list[Plan]) -> None:
    """Move the staged files in, each atomically: kustomization.yaml after its resources, removals last."""
    for change in changes:
        _check_writable(change)
    with uninterrupted():
        for change in changes:
            if change.create and not os.path.isdir(change.folder):
                os.rename(f"{STAGING}/{change.name}", change.folder)
                continue
            for folder in {os.path.dirname(path) for path in change.create}:
                os.makedirs(f"{change.folder}/{folder}", exist_ok=True)
            for path in sorted([*change.create, *change.replace], key=lambda path: path == KUSTOMIZATION):
                os.replace(f"{STAGING}/{change.name}/{path}", f"{change.folder}/{path}")
        for change in changes:
            for path in change.remove:
                os.remove(f"{change.folder}/{path}")
            for folder in {os.path.dirname(path) for path in change.remove}:
                with contextlib.suppress(OSError):  # only while they are empty
                    os.removedirs(f"{change.folder}/{folder}")


def _check_writable(change: Plan) -> None:
    """Find a read-only folder before the first file is moved, so that nothing is left half done."""
    paths = (*change.create, *change.replace, *change.remove)
    for folder in sorted({f"{change.folder}/{path}".rpartition("/")[0] for path in paths}):
        while not os.path.isdir(folder):
            folder = os.path.dirname(folder)
        if not os.access(folder, os.W_OK):
            raise PermissionError(errno.EACCES, f"the folder is read-only, {_UNCHANGED}", folder)


@contextlib.contextmanager
def locked(writing: bool) -> Iterator[None]:
    """Hold the repository against commands that write. A writer takes it before it reads."""
    root = os.open(".", os.O_RDONLY)
    mode = fcntl.LOCK_EX if writing else fcntl.LOCK_SH
    try:
        try:
            fcntl.flock(root, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for another apportion command in this repository to finish.", file=sys.stderr)
            fcntl.flock(root, mode)
        yield
    finally:
        os.close(root)


@contextlib.contextmanager
def staging() -> Iterator[None]:
    """A render starts and ends with nothing staged."""
    had_out = os.path.lexists(OUT)
    if os.path.lexists(STAGING):
        shutil.rmtree(STAGING)
    try:
        yield
    finally:
        with uninterrupted():
            shutil.rmtree(STAGING, ignore_errors=True)
        if not had_out:
            with contextlib.suppress(OSError):
                os.rmdir(OUT)


def obstacles() -> list[Finding]:
    """A link or a file in place of out/ or of the staging folder."""
    for path in (OUT, STAGING):
        if os.path.lexists(path) and not _is_folder(path):
            return [_in_the_way(path)]
    return []


def folders() -> list[str]:
    """The names of the folders in out/."""
    if not os.path.isdir(OUT):
        return []
    names = os.listdir(OUT)
    return sorted(name for name in names if _is_folder(f"{OUT}/{name}") and not name.startswith("."))


def _scan(folder: str, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        yield prefix + entry.name, entry
        if entry.is_dir(follow_symlinks=False):
            yield from _scan(entry.path, f"{prefix}{entry.name}/")


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _is_above(path: str, files: dict[str, bytes]) -> bool:
    """Whether `path` must be a folder, because one of the files lies below it."""
    return "." not in path and any(file.startswith(f"{path}/") for file in files)


def _in_the_way(path: str) -> Finding:
    what = "a symbolic link" if os.path.islink(path) else "something that apportion did not write"
    hint = "move it away; to sync a file of your own, name it in the spec's `include`"
    return rules.FOREIGN_FILE.at(Location(path, 1), f"{what} stands where output belongs", hint)
