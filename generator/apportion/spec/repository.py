"""The layout of a user's repository, whose root is the working directory.

A spec may come from an untrusted pull request, so every path that it names goes through `confine`.
"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from apportion.kube.findings import Location, Origin, Refusal, suggest
from apportion.kube.source import Source
from apportion.spec import rules
from apportion.spec.read_once import once

ENVIRONMENTS = "environments"
OUT = "out"
CRDS = "crds"
TEMPLATES = "templates"

Drafts = Mapping[str, Source]  # files that are not written yet, by their real path from the root


def spec_files() -> dict[str, str]:
    """The spec file of each environment."""
    files: dict[str, str] = {}
    if not os.path.lexists(ENVIRONMENTS):
        return files
    for path in sorted(Path(ENVIRONMENTS).iterdir()):
        if path.suffix.lower() in (".yaml", ".yml") and not path.name.startswith(".") and not path.is_dir():
            if not path.stem.isprintable():
                message = "the name of this file cannot be that of an environment"
                hint = "rename the file with printable characters only, such as prod.yaml"
                raise Refusal(rules.BAD_VALUE.at(Location(str(path), 1), message, hint))
            if path.stem in files:
                message = f"{files[path.stem]} and {path} both define the environment {path.stem}"
                raise Refusal(rules.CONFLICT.at(Location(str(path), 1), message, "remove or rename one"))
            if other := same_but_for_case(path.stem, files):
                message = f"the environments {other} and {path.stem} differ only in case"
                hint = "rename one: on macOS and Windows they would share a folder in out/"
                raise Refusal(rules.CONFLICT.at(Location(str(path), 1), message, hint))
            files[path.stem] = path.as_posix()
    return files


def same_but_for_case(name: str, others: Iterable[str]) -> str | None:
    """The first of `others` that a file system which ignores case would take for `name`."""
    folded = name.casefold()
    return next((other for other in others if other.casefold() == folded), None)


def confine(path: str, named_by: Origin | None = None) -> str:
    """The real place of a path, from the root. Refuses one that leads out of the repository or into .git."""
    return once(("place", path), lambda: _real_place(path, named_by))


def _real_place(path: str, named_by: Origin | None) -> str:
    try:
        real, root = Path(os.path.realpath(path)), Path.cwd()
    except UnicodeEncodeError:
        message, hint = f"this locale cannot name the file {path}", "use a UTF-8 locale, or set PYTHONUTF8=1"
        raise Refusal(rules.BAD_VALUE.at(_blame(path, named_by), message, hint)) from None
    if real.is_relative_to(root) and ".git" not in map(str.lower, real.relative_to(root).parts):
        return real.relative_to(root).as_posix()
    hint = "name a file that is in the repository, and not a link out of it"
    raise Refusal(
        rules.OUTSIDE_REPOSITORY.at(_blame(path, named_by), f"{path} leads out of the repository", hint)
    )


def files_below(folder: str, named_by: Origin | None = None) -> list[str]:
    """Every file in and below a folder, through links too. Unlike a glob, it fails on what it cannot list."""
    files, seen, pending = [], set(), [folder]
    for path in pending:
        if not os.path.isdir(path):
            files.append(path)
        elif (real := confine(path, named_by)) not in seen:
            seen.add(real)
            pending += (f"{path}/{name}" for name in sorted(os.listdir(path)) if name != ".git")
    return sorted(files)


def read_inside(path: str, named_by: Origin | None = None, drafts: Drafts | None = None) -> Source:
    """Read a file of the repository, or the draft that is to take its place."""
    file = confine(path, named_by)
    if drafts and file in drafts:
        return drafts[file]
    if not os.path.isfile(file):
        folder = os.path.dirname(file) or "."
        siblings = os.listdir(folder) if os.path.isdir(folder) else []
        hint = suggest(Path(file).name, siblings, "paths are relative to the file that names them")
        raise Refusal(rules.UNDEFINED.at(_blame(path, named_by), f"there is no file {file}", hint))
    return Source.read(file, file)


def _blame(path: str, named_by: Origin | None) -> Location | None:
    """Where to report a bad path: at the line that names it, or else at the path itself."""
    return named_by.locate(()) if named_by else Location(path)
