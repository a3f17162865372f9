"""`apportion import`, step by step.

1. Sort the input into objects, nodes and what is left out (`intake.py`).
2. Describe the objects as entries of a spec (`_describe`, below).
3. Render that draft in memory, and compare the result with the objects (`trial.py`).
4. Add patches for what the entries could not express (`patches.py`), and try again.
5. Write the files, only once a trial has rendered the same objects.
"""

import os
from collections.abc import Sequence

from msgspec import Struct

from apportion.importer import admission_checks, configuration, kueue, node_pools, rules, sizes
from apportion.importer.adopters import adopters
from apportion.importer.draft import Draft
from apportion.importer.files import spec_file
from apportion.importer.intake import Original, take_in
from apportion.importer.patches import add_patches
from apportion.importer.trial import Trial
from apportion.kube.atomic import write_files
from apportion.kube.findings import Finding, Location, Refusal
from apportion.kube.manifest import Identity, Manifest
from apportion.kube.versions import Versions
from apportion.kube.words import listing
from apportion.pipeline import store
from apportion.pipeline.reading import read_paths
from apportion.spec.repository import confine, same_but_for_case, spec_files

_MOST_DRAFTS = 6


class Imported(Struct):
    """What an import wrote."""

    files: list[str]  # the spec first
    objects: int
    nodes: int
    included: list[Manifest]  # the objects that are kept as they are
    versions: Versions
    findings: list[Finding]


def adopt(
    name: str,
    paths: Sequence[str],
    namespace: str,
    context: str | None,
    literal: bool,
    exclude: Sequence[str] = (),
) -> Imported:
    """Write the spec of a new environment that renders the objects found at `paths`."""
    specs = spec_files()
    _refuse_existing([specs.get(same_but_for_case(name, specs) or name, spec_file(name))])
    original = take_in(read_paths(paths, context, exclude), namespace, literal)
    draft, trial = _reproduce(name, original)
    texts = trial.files.texts
    with store.locked(writing=True):
        _refuse_existing(list(texts))
        write_files({confine(file): text.encode() for file, text in texts.items()})

    findings = [*original.findings, *draft.findings, *trial.findings]
    # A spec keeps too little of the nodes for its trial to find every error that they show.
    reported = {finding.rule for finding in findings}
    findings += (error for error in original.errors_with_nodes if error.rule not in reported)
    return Imported(
        files=sorted(texts, key=lambda file: file != trial.files.spec),
        objects=len(original.cluster.verdicts),
        nodes=len(original.nodes),
        included=[verdict.manifest for verdict in trial.files.included],
        versions=draft.context.versions,
        findings=findings,
    )


def _reproduce(name: str, original: Original) -> tuple[Draft, Trial]:
    """Find a draft that renders the original objects.

    An object that entries and patches cannot reproduce is excluded from the next draft, and so is included
    as it is. The last draft excludes every object.
    """
    everything = {verdict.stored.identity for verdict in original.cluster.verdicts}
    excluded: set[Identity] = set()
    for drafts_left in reversed(range(_MOST_DRAFTS)):
        draft = _describe(original, excluded)
        trial, failed = _try_with_patches(name, draft)
        if trial.is_exact:
            return draft, trial
        if excluded == everything:
            break
        is_worth_another_draft = failed - excluded and drafts_left > 1
        excluded = excluded | failed if is_worth_another_draft else everything
    raise _not_reproduced(trial)


def _describe(original: Original, excluded: set[Identity]) -> Draft:
    """Describe the objects as entries. The pools are final before any entry refers to them."""
    draft = Draft(original, excluded)
    present = adopters(original.cluster.systems)
    for adopter in present:
        adopter.unfold(draft)
    admission_checks.describe_workers(draft)
    node_pools.describe(draft)
    for adopter in present:
        adopter.describe_scheduler(draft)
    kueue.describe_flavors(draft)
    sizes.describe(draft)
    node_pools.finish(draft)
    configuration.describe(draft, excluded)
    kueue.describe_tolerations(draft)
    admission_checks.describe_provisioning(draft)
    kueue.describe_queues(draft)
    for adopter in present:
        adopter.describe(draft)
    return draft


def _try_with_patches(name: str, draft: Draft) -> tuple[Trial, set[Identity]]:
    """Try a draft, and patch it if need be. Returns the last trial and the objects that it got wrong."""
    trial = Trial(name, draft)
    if trial.rendered and not trial.is_exact:
        if unpatchable := add_patches(draft, trial):
            return trial, unpatchable
        trial = Trial(name, draft)
    return trial, trial.not_reproduced


def _not_reproduced(trial: Trial) -> Refusal:
    message = "no spec renders just these objects"
    if trial.not_reproduced:
        names = ("/".join(filter(None, parts)) for _group, *parts in trial.not_reproduced)
        message = f"the spec would change {listing(sorted(names))}"
    hint = "import into an empty folder with -C DIR, and move the files over"
    return Refusal(*trial.findings, rules.NOT_REPRODUCED.at(Location(trial.files.spec), message, hint))


def _refuse_existing(files: list[str]) -> None:
    hint = "choose another name, or remove the file"
    if found := [file for file in files if os.path.lexists(file)]:
        raise Refusal(*(rules.ALREADY_EXISTS.at(Location(file), f"{file} exists", hint) for file in found))
