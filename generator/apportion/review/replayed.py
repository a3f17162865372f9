"""`diff --trace`: past jobs under each side of a change."""

from collections.abc import Iterator

from msgspec import structs

from apportion.kube.findings import Finding, Location, Refusal
from apportion.live import rules
from apportion.live.restore import require_kueue
from apportion.live.trace.configuration import cluster_for
from apportion.live.trace.figures import by_queue, figures_of
from apportion.live.trace.findings import loops, stuck_jobs, uncertainties
from apportion.live.trace.read import missing_from_folder, paths_for, read_trace
from apportion.live.trace.replay import Replay
from apportion.live.trace.result import Comparison, Figures
from apportion.review.running import Side


def replay_both(path: str, old: Side, new: Side, findings: list[Finding]) -> Comparison | None:
    """Replay the trace at `path` twice, and add to a review's findings what gets worse or is uncertain."""
    name = new[0].name or old[0].name
    try:
        for _, examination in (old, new):
            require_kueue(examination.cluster, "--trace")
    except Refusal as refusal:  # the rest of the review holds, and so do those of other environments
        findings += (structs.replace(finding, severity="warning") for finding in refusal.findings)
        return None
    paths = paths_for(path, name)
    if not paths:
        findings.append(
            rules.TRACE_ASSUMES.at(Location(path), *missing_from_folder(name), severity="warning")
        )
        return None
    try:
        trace = read_trace(paths)
    except Refusal as refusal:
        findings += refusal.findings
        return None
    label = f"Replaying in {name}" if name else "Replaying"
    before = Replay(cluster_for(trace, *old), trace, f"{label}, old side")
    after = Replay(cluster_for(trace, *new), trace, f"{label}, new side")
    was, now = by_queue(before), by_queue(after)
    if before.cluster.queues.keys().isdisjoint(was) and after.cluster.queues.keys().isdisjoint(now):
        message = "no job of the trace goes to a queue of this cluster, so nothing is replayed"
        hint = "choose the trace's environment with --env, or give a folder with ENV.csv for each"
        findings.append(rules.TRACE_ASSUMES.at(Location(path), message, hint, severity="warning"))
        return None
    findings += (*trace.findings, *_worse(before, after), *uncertainties(after))
    queues = {queue: (was.get(queue, Figures()), now.get(queue, Figures())) for queue in sorted(was | now)}
    return Comparison(queues, (figures_of(before.histories), figures_of(after.histories)))


def _worse(before: Replay, after: Replay) -> Iterator[Finding]:
    """The jobs that no longer start, and the loops. A loop that the old side has too is only a note."""
    pairs = zip(before.histories, after.histories, strict=True)
    yield from stuck_jobs(after, (new for old, new in pairs if old.course.runs))
    known = {queue for finding in loops(before) for queue in finding.about}
    for finding in loops(after):
        if known.issuperset(finding.about):
            finding = structs.replace(finding, severity="note", message=f"{finding.message}, as before")
        yield finding
