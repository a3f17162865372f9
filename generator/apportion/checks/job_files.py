"""Reads the job files that are given to `place`: Kubernetes manifests, or a scheduler's own submit files."""

from collections.abc import Iterable

from apportion import systems
from apportion.checks import rules
from apportion.checks.omissions import omissions
from apportion.checks.parts import Quirks, quirks_of
from apportion.cluster.integrations.reader import JobReader
from apportion.cluster.jobs import QUEUE_LABEL, Job, Unreadable, has_pods
from apportion.cluster.view import Cluster
from apportion.gate.admission import Gate
from apportion.gate.rules import MISSING_SCHEMA
from apportion.gate.verdict import Verdict
from apportion.kube import kinds
from apportion.kube.documents import read_documents
from apportion.kube.fields import dig, merge_patch
from apportion.kube.findings import Finding, Location, has_errors
from apportion.kube.manifest import Manifest, read_manifests
from apportion.kube.source import Source
from apportion.kube.traits import traits_of


def read_jobs(
    sources: Iterable[Source], cluster: Cluster, namespace: str | None, findings: list[Finding]
) -> list[Job]:
    """The jobs in some files. The other objects there, such as claim templates, help to read them.

    Faults go to `findings`, and so do the kinds that may be misspelt jobs.
    """
    submitted: list[Job] = []
    workloads: list[Verdict] = []
    beside: list[Verdict] = []
    earlier_findings, last_file = len(findings), None
    for source in sources:
        last_file = Location(source.name)
        if (in_file := _read_submit_file(source, cluster.gate, findings)) is not None:
            submitted += in_file
            continue
        for manifest in read_manifests(source, findings):
            verdict = cluster.gate.admit(_in_namespace(manifest, namespace))
            (workloads if _is_job(manifest) else beside).append(verdict)

    findings += (finding for verdict in workloads for finding in _faults(verdict))
    reader = JobReader(cluster, beside)
    jobs = submitted + reader.read_all(workloads)
    findings += (
        _unread(verdict, why) for verdict, why in reader.unreadable if not has_errors(_faults(verdict))
    )
    if not jobs and len(findings) == earlier_findings:
        findings.append(rules.NOT_A_JOB.at(last_file, "there is no job here", _accepted_input()))
    findings += omissions(verdict for verdict in beside if not verdict.typed)
    return jobs


def _is_job(manifest: Manifest) -> bool:
    names_queue = dig(manifest.data, "metadata", "labels", QUEUE_LABEL)
    return has_pods(manifest.type) or manifest.type == kinds.WORKLOAD or bool(names_queue)


def _in_namespace(manifest: Manifest, namespace: str | None) -> Manifest:
    """The object as `kubectl apply -n` would send it."""
    if not namespace or manifest.namespace or not isinstance(manifest.data.get("metadata"), dict):
        return manifest
    if traits_of(manifest.type).scope == "Cluster":
        return manifest
    return Manifest.of(merge_patch(manifest.data, {"metadata": {"namespace": namespace}}), manifest.origin)


def _faults(verdict: Verdict) -> list[Finding]:
    return [finding for finding in verdict.findings if finding.rule != MISSING_SCHEMA.name]


def _unread(verdict: Verdict, why: Unreadable) -> Finding:
    message = why.about(verdict.manifest)
    return rules.NOT_A_JOB.on(verdict.manifest, why.field, message, why.hint or _accepted_input())


def _scheduler_quirks() -> list[Quirks]:
    return [quirks_of(system) for system in systems.with_role("scheduler")]


def _read_submit_file(source: Source, gate: Gate, findings: list[Finding]) -> list[Job] | None:
    """The jobs in a file of some scheduler's own format. None if the file holds manifests."""
    document = next(iter(read_documents(source, [])), None)
    if not isinstance(document, dict) or "kind" in document:
        return None
    for quirks in _scheduler_quirks():
        if (jobs := quirks.read_submit_file(document, source, gate, findings)) is not None:
            return jobs
    return None


def _accepted_input() -> str:
    """The hint that lists what `place` can read."""
    submit_files = [quirks.submit_file for quirks in _scheduler_quirks() if quirks.submit_file]
    workloads = (
        "a Job, CronJob, Pod, Deployment, StatefulSet, JobSet, LeaderWorkerSet, AppWrapper, Workload, "
        "Kubeflow or Ray job"
    )
    return "give " + ", or ".join([workloads, *submit_files])
