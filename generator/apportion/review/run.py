"""Reviewing a repository, an environment per core. Little is imported until something differs."""

import os
from collections.abc import Sequence
from pathlib import Path

from apportion.kube.findings import Location, Refusal
from apportion.pipeline import workers
from apportion.pipeline.rules import NO_INPUT
from apportion.review import git, rules
from apportion.review.result import Options, Review
from apportion.spec.repository import CRDS, ENVIRONMENTS, OUT, TEMPLATES


class Changes:
    """What Git says differs between the base and the work tree."""

    def __init__(self, ref: str | None) -> None:
        if os.path.islink(OUT) or os.path.exists(f"{OUT}/.git"):
            message = f"{OUT}/ is a link or another repository, so this one does not hold its history"
            raise Refusal(
                rules.NO_BASE.at(Location(OUT), message, "compare two paths: apportion diff OLD NEW")
            )
        self.base = git.find_base(ref)
        self.files = git.changed_files(self.base, (OUT, CRDS, ENVIRONMENTS, TEMPLATES))
        paths = [file.split("/", 2) for file in self.files]
        self.folders = {path[0] for path in paths}
        touched = {path[1] for path in paths if path[0] == OUT and len(path) > 2}
        present = {folder.name for folder in Path(OUT).glob("*/")}
        self.environments = {name for name in touched | present if not name.startswith(".")}
        self._touched = self.environments if CRDS in self.folders else touched
        if not self.environments:
            hint = "run apportion render, or compare two paths: apportion diff OLD NEW"
            raise Refusal(NO_INPUT.at(Location(OUT), "there is no rendered environment", hint))

    @property
    def may_be_stale(self) -> bool:
        return OUT not in self.folders and not self.folders.isdisjoint((ENVIRONMENTS, TEMPLATES))

    def review(self, names: Sequence[str], options: Options) -> list[Review]:
        touched = [name for name in names if name in self._touched]
        if not touched:
            return []
        from apportion.review.sides import AgainstBase

        shared = {file for file in self.files if file.startswith(f"{CRDS}/")}
        files = {name: set(shared) for name in touched}
        for file in self.files:
            folder, _, rest = file.partition("/")
            if folder == OUT and (name := rest.partition("/")[0]) in files:
                files[name].add(file)
        return workers.each(
            AgainstBase.review, [AgainstBase(name, self.base, files[name], options) for name in touched]
        )
