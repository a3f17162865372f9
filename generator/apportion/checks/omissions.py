"""What `report` and `place` must say about the objects that their answers leave out."""

import datetime
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import lru_cache

from msgspec import structs

from apportion.checks import references
from apportion.checks.kueue import configuration
from apportion.checks.parts import quirks_of
from apportion.checks.waivers import with_waivers
from apportion.cluster.jobs import TEMPLATES
from apportion.cluster.view import Cluster
from apportion.gate.rules import MISSING_SCHEMA
from apportion.gate.verdict import Verdict
from apportion.kube import kinds
from apportion.kube.findings import Finding
from apportion.kube.kinds import Kind
from apportion.kube.manifest import Manifest
from apportion.kube.words import listing

_READ_KINDS = [kind for kind in (*vars(kinds).values(), *TEMPLATES) if isinstance(kind, Kind)]
_LEAST_SIMILARITY = 0.85  # the share of their letters that a name and its misspelling have in common


def left_out_of(cluster: Cluster) -> list[Finding]:
    """Why objects among the inputs are missing from the typed view of a cluster."""
    findings = [
        *omissions(cluster.verdicts),
        *references.duplicates(cluster),
        *configuration.start_up(cluster),
    ]
    for system in cluster.systems:
        findings += quirks_of(system).left_out(cluster)
    return with_waivers(findings, cluster, datetime.date.today())


def omissions(verdicts: Iterable[Verdict]) -> Iterator[Finding]:
    """The gate's errors, and its reasons for not reading an object.

    A kind with no definition is an error only where it looks like a misspelling of a kind that is read.
    Other such kinds belong to other operators, and share one note.
    """
    undefined: list[Manifest] = []
    for verdict in verdicts:
        for finding in verdict.findings:
            if finding.rule != MISSING_SCHEMA.name:
                if finding.severity == "error" or not verdict.typed:
                    yield finding
            elif meant := _meant_by(*verdict.manifest.type):
                yield structs.replace(
                    finding, hint=f"did you mean the {meant.name} of {meant.group or 'v1'}?"
                )
            else:
                undefined.append(verdict.manifest)
    if undefined:
        counts = Counter(manifest.kind for manifest in undefined)
        listed = listing(f"{kind} ({count})" for kind, count in counts.items())
        yield MISSING_SCHEMA.at(
            undefined[0].origin.locate(("kind",)),
            f"objects of a kind with no definition are left out: {listed}",
            "check their kind and apiVersion with `apportion validate`",
            severity="note",
        )


@lru_cache(maxsize=1024)
def _meant_by(group: str, kind: str) -> Kind | None:
    """The kind that is read, of which a group and kind look like a misspelling."""
    if (group, kind) in _READ_KINDS:
        return None
    alike = (known for known in _READ_KINDS if _are_alike(kind, known.name))
    return next((known for known in alike if _are_alike_groups(group, known.group)), None)


def _are_alike_groups(one: str, other: str) -> bool:
    """Whether two API groups start with the same word, or are spelt nearly the same."""
    return one.partition(".")[0] == other.partition(".")[0] or _are_alike(one, other)


def _are_alike(one: str, other: str) -> bool:
    matcher = SequenceMatcher(None, one.lower(), other.lower())
    return matcher.real_quick_ratio() >= _LEAST_SIMILARITY and matcher.quick_ratio() >= _LEAST_SIMILARITY
