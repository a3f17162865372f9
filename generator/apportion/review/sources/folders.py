"""Reviewing folders as people keep them: against each other, or against the same folder in Git."""

import contextlib
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, structs

from apportion.kube.findings import Finding, Location, Refusal
from apportion.pipeline import workers
from apportion.pipeline.examine import in_environment
from apportion.pipeline.files import Files, find_clusters, walk
from apportion.pipeline.inputs import Inputs
from apportion.pipeline.reading import read_clusters
from apportion.pipeline.rules import NO_INPUT, NOT_BUILT, SKIPPED
from apportion.pipeline.skipping import NO_MANIFEST, is_excluded
from apportion.pipeline.unknown import with_doubts
from apportion.review import rules
from apportion.review.judge import review, unreadable
from apportion.review.result import Options, Review
from apportion.review.sources import git, unread


class Side(Struct):
    """One side of a comparison: a path, and the folder from which it is read."""

    path: str
    working_directory: str = "."
    ignored: frozenset[str] = frozenset()  # files that Git would never commit


class Folders(Struct):
    """Compares two sides, with the options of one run."""

    options: Options
    context: str | None
    exclude: Sequence[str]
    schema_locations: Sequence[str]

    def against_base(self, base: git.Base, path: str) -> list[Review]:
        """Review a path of the work tree against a copy of the whole repository at the base."""
        path, root = os.path.relpath(path), git.top()
        if not Path(path).resolve().is_relative_to(root):
            hint = "run apportion in that repository, with -C, or compare two paths: apportion diff OLD NEW"
            raise Refusal(rules.NO_BASE.at(Location(path), f"{path} is outside this repository", hint))
        with tempfile.TemporaryDirectory(prefix="apportion-") as copy:
            git.write_tree(base, Path(copy))
            here = Path(copy, os.path.relpath(os.getcwd(), root))
            here.mkdir(parents=True, exist_ok=True)
            if os.path.isdir(path) and not os.path.lexists(here / path):
                (here / path).mkdir(parents=True)
            ignored = frozenset(map(os.path.normpath, git.ignored([path])))
            if ignored and ignored >= set(walk(path)):
                message = f"Git ignores {path}, so the base has nothing to compare it with"
                raise Refusal(rules.NO_BASE.at(Location(path), message, "compare two paths: diff OLD NEW"))
            return self.between(Side(path, str(here)), Side(path, ignored=ignored), is_at_base=True)

    def between(self, old: Side, new: Side, is_at_base: bool = False) -> list[Review]:
        pairs = _pair_by_context(self._find(old), self._find(new))
        if "-" in (old.path, new.path) and len(pairs) > 1:
            raise ManyEnvironments
        jobs = [_Job(self.options, old.working_directory, files, is_at_base) for files in pairs]
        results = workers.each(_Job.run, jobs)
        reviews = [one for result in results for one in result.reviews]
        built_from = {file for result in results for file in result.built_from}
        passed_over = {file for result in results for file in result.passed_over}
        reported = [finding for one in reviews for finding in one.findings]
        before, after = (self._unbuilt_contents(side, built_from) for side in (old, new))
        if not_judged := list(unread.unread_changes(before, after, reported, passed_over)):
            reviews.append(Review(None, not_judged))
        return reviews

    def _find(self, side: Side) -> list[Files]:
        context, locations = self.context, self.schema_locations
        if side.working_directory != ".":
            locations = [os.path.abspath(location) for location in locations]
            if context and not os.path.isfile(os.path.join(side.working_directory, context)):
                context = os.path.abspath(context)
        with contextlib.chdir(side.working_directory):
            paths = [side.path] if side.path == "-" or os.path.exists(side.path) else []
            clusters = find_clusters(paths, context, self.exclude, locations)
        for files in clusters:
            files.paths = [file for file in files.paths if file not in side.ignored]
        return clusters

    def _unbuilt_contents(self, side: Side, built_from: set[str]) -> dict[str, bytes]:
        """The files of a side, except those whose changes show in the objects that are built from them."""
        left_out = built_from | side.ignored | {self.context}
        with contextlib.chdir(side.working_directory):
            return {
                file: content
                for file, content in unread.contents(side.path).items()
                if file not in left_out and not is_excluded(file, side.path, self.exclude)
            }


class ManyEnvironments(Exception):
    """Standard input is compared with a folder that holds several environments."""


class _Result(Struct):
    reviews: list[Review]
    built_from: set[str]  # on either side
    passed_over: set[str]


class _Job(Struct):
    """The files that share a context, on each side."""

    options: Options
    old_directory: str
    files: tuple[Files, Files]
    is_at_base: bool  # if so, the old side is history, which the change cannot mend

    def run(self) -> _Result:
        with contextlib.chdir(self.old_directory):
            old = read_clusters(self.files[0])
        new = read_clusters(self.files[1])
        notes = _take_skipped(new)
        _take_skipped(old)
        notes += _take_untouched_failures(old, new)
        pairs = _pair_clusters(old, new)
        reviews = [self._review(*pair) for pair in pairs if len(pairs) == 1 or _may_differ(*pair)]
        if notes:
            reviews.append(Review(None, notes))
        built_from = old[0].built_from | new[0].built_from
        return _Result(reviews, built_from, old[0].passed_over | new[0].passed_over)

    def _review(self, old: Inputs, new: Inputs) -> Review:
        if unbuilt := _failures(new):  # its objects would seem to be deleted
            return Review(new.name, in_environment(new.name, unbuilt))
        if not self.is_at_base and (faults := _failures(old) + unreadable(old)):
            return Review(new.name, in_environment(new.name, faults + unreadable(new)))
        if not self.is_at_base and not old.manifests and old.findings:
            return Review(new.name, in_environment(new.name, old.findings + unreadable(new)))
        if not any((old.manifests, new.manifests, new.findings, new.name, old.name, new.folder, old.folder)):
            location = Location(self.files[1].paths[0]) if self.files[1].paths else None
            return Review(None, [NO_INPUT.at(location, "neither side has any manifests", "check the paths")])
        result = review(old, new, self.options)
        result.findings = with_doubts(result.findings, new)
        for failure in _failures(old):
            message = f"at the base, {failure.message}; so its objects look new"
            hint = "build both sides yourself, and compare them: apportion diff OLD NEW"
            location = Location(failure.location.file) if failure.location else None
            result.findings += in_environment(new.name, [rules.UNREADABLE_BASE.at(location, message, hint)])
        return result


def _failures(cluster: Inputs) -> list[Finding]:
    return [one for one in cluster.findings if one.rule == NOT_BUILT.name and one.severity == "error"]


def _take_skipped(clusters: list[Inputs]) -> list[Finding]:
    """Remove the notes on skipped files from the first cluster, which has them, and return them.

    A file with no manifest matters only if it changes, and then it is `not-judged`.
    """
    findings = clusters[0].findings
    clusters[0].findings = [finding for finding in findings if finding.rule != SKIPPED.name]
    return [
        finding for finding in findings if finding.rule == SKIPPED.name and finding.about != (NO_MANIFEST,)
    ]


def _take_untouched_failures(old: list[Inputs], new: list[Inputs]) -> list[Finding]:
    """What neither side can build, from the same files, does not stop a change to the rest. It is a note."""
    before, after = (
        {one.about[-1]: one for cluster in side for one in _failures(cluster)} for side in (old, new)
    )
    untouched = [digest for digest in after if digest in before]
    for cluster in (*old, *new):
        gone = [failure for failure in _failures(cluster) if failure.about[-1] in untouched]
        cluster.findings = [finding for finding in cluster.findings if finding not in gone]
        cluster.folder = cluster.folder or ("." if gone else None)
    note = "none of its files changes"
    return [structs.replace(after[digest], severity="note", notes=(note,)) for digest in untouched]


def _may_differ(old: Inputs, new: Inputs) -> bool:
    before, after = ([one.data for one in (*side.manifests, *side.crds)] for side in (old, new))
    return bool(old.findings or new.findings) or old.context != new.context or before != after


def _pair_clusters(old: list[Inputs], new: list[Inputs]) -> list[tuple[Inputs, Inputs]]:
    """Clusters pair by folder. One whose folder is gone pairs with a new one that has its objects."""
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    before, after = ({cluster.folder: cluster for cluster in side} for side in (old, new))
    pairs = [(before.pop(folder), after.pop(folder)) for folder in list(after) if folder in before]
    for cluster in before.values():
        identities = {manifest.identity for manifest in cluster.manifests}
        shared = {
            folder: sum(one.identity in identities for one in after[folder].manifests) for folder in after
        }
        if any(shared.values()):
            pairs.append((cluster, after.pop(max(shared, key=shared.__getitem__))))
        else:
            pairs.append((cluster, _emptied(cluster)))
    return pairs + [(_emptied(cluster), cluster) for cluster in after.values()]


def _emptied(cluster: Inputs) -> Inputs:
    return structs.replace(cluster, manifests=[], findings=[])


def _pair_by_context(old: list[Files], new: list[Files]) -> list[tuple[Files, Files]]:
    """One environment on each side makes a pair whatever they are called. Several pair by name."""
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    before, after = (
        {files.name: files for files in side if files.name or files.paths} for side in (old, new)
    )
    return [(before.get(name, Files(name, [])), after.get(name, Files(name, []))) for name in before | after]
