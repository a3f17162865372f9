"""`apportion place --live`: what becomes of a job now, as text and as JSON."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple, NoReturn

import click

from apportion.checks.jobs import judge
from apportion.cli.output import Output
from apportion.cluster.decision import Placement
from apportion.cluster.jobs import Job
from apportion.cluster.loop.outcome import Evicted
from apportion.cluster.loop.workloads import Workload
from apportion.kube import kinds
from apportion.kube.findings import Finding, Location, Refusal
from apportion.kube.quantity import show, spell
from apportion.kube.words import listing, printable
from apportion.live import rules
from apportion.live.configuration import completed, has_other_queues
from apportion.live.doubts import doubts, endless_preemption, missing_workloads, slow_victims
from apportion.live.dump import Dump, duration, read_dump
from apportion.live.prediction import Prediction, Predictor, find_workload
from apportion.live.restore import require_kueue
from apportion.live.sources import required_dump_file
from apportion.live.waiting import Holding, Shortage, title
from apportion.pipeline.examine import admit, in_environment
from apportion.pipeline.inputs import Inputs

_MOST_LINES = 10  # of evicted jobs. The JSON has them all


class Answer(NamedTuple):
    job: Job
    placement: Placement
    prediction: Prediction


class LiveCluster:
    """The dump that `--live` names, under its own configuration or that of `--in`."""

    def __init__(self, live: str, configured: Inputs | None, context_file: str | None) -> None:
        if configured:
            self.inputs, self.examination = configured, admit(configured)
            require_kueue(self.examination.cluster)
        self._dump = read_dump(_file_of(live, configured))
        own_inputs = self._dump.inputs(context_file)
        own = admit(own_inputs)
        if configured:
            self.examination = completed(configured, self.examination, own.cluster)
        else:
            self.inputs, self.examination = own_inputs, own
            require_kueue(own.cluster)
        cluster = self.examination.cluster
        if not configured and not cluster.objects.names(kinds.CLUSTER_QUEUE):
            hint = "name the configuration with --in, or write the dump with `apportion snapshot -o FILE`"
            raise Refusal(
                rules.BAD_DUMP.at(Location(self._dump.name), "the dump holds no ClusterQueue", hint)
            )
        self._differs = has_other_queues(cluster, own.cluster)
        self._predictor = Predictor(cluster, self._dump, is_at_rest=not self._differs)

    def submit(self, job: Job) -> Answer:
        return Answer(job, *self._predictor.submit(job))

    def retry(self, workload: str) -> Answer:
        record = find_workload(self._dump, workload)
        return Answer(Job(record.ref, record.pod_sets()), *self._predictor.retry(record))

    def finish(self, output: Output, answers: list[Answer], findings: list[Finding]) -> NoReturn:
        """Print the answers, what makes them uncertain, and the age of the dump."""
        cluster, dump = self.examination.cluster, self._dump
        for job, placement, prediction in answers:
            findings += judge(cluster, job, placement)
            findings += endless_preemption(prediction.settled) if prediction.settled else ()
        queues = (queue for answer in answers for queue in answer.prediction.queues)
        findings += doubts(cluster, queues, dump.workloads)
        findings += slow_victims([event for answer in answers for event in answer.prediction.evicted])
        findings += missing_workloads(dump)
        admitted = [answer for answer in answers if answer.placement.admitted]
        if output.format == "text" and admitted:
            click.echo(
                "\n\n".join(_as_text(job.ref, prediction, dump) for job, _, prediction in admitted) + "\n"
            )
        summary = f"From {printable(dump.name)}, {dump.describe_age()}."
        if self._differs:
            summary += " Its queues differ from those of --in, which are taken as applied."
        output.finish(
            in_environment(self.inputs.name, findings),
            summary,
            placements=[placement.as_json() | {"now": _as_json(now)} for _, placement, now in answers],
            live=dump.as_json(),
        )


def _file_of(live: str, configured: Inputs | None) -> str:
    environment = configured.name if configured else None
    if not environment and os.path.isdir(live):
        raise click.UsageError(f"{live} is a folder: name one of its files, or an environment with --in")
    return required_dump_file(live, environment)


def _as_text(name: str, prediction: Prediction, dump: Dump) -> str:
    lines = [f"{resource}: {pool}" for resource, pool in prediction.pools.items()]
    lines += (_eviction(event, dump) for event in prediction.evicted[:_MOST_LINES])
    if len(prediction.evicted) > _MOST_LINES:
        lines.append(f"evicts {len(prediction.evicted) - _MOST_LINES:,} more")
    if wait := prediction.wait:
        lines.append(_ahead(wait.ahead))
        lines += (line for shortage in wait.shortages for line in _shortage(shortage))
        explained = {shortage.pool for shortage in wait.shortages}
        lines += (f"not {pool}: {reason}" for pool, reason in wait.refusals.items() if pool not in explained)
        lines += (f"it would start {remedy}" for remedy in wait.remedies)
    headline = f"{click.style(printable(name), bold=True)} {printable(prediction.reason)}"
    return "\n".join([headline, *(f"  {printable(line)}" for line in lines)])


def _as_json(prediction: Prediction) -> dict[str, Any]:
    wait = prediction.wait
    return {
        "outcome": prediction.outcome,
        "pools": prediction.pools,
        "evicted": [event.workload.name for event in prediction.evicted],
        "reason": f"it {prediction.reason}",
        "ahead": [workload.name for workload in wait.ahead] if wait else [],
        "short": list(map(_shortage_as_json, wait.shortages)) if wait else [],
        "wouldStart": wait.remedies if wait else [],
    }


def _eviction(event: Evicted, dump: Dump) -> str:
    victim, admission = event.workload, event.admission
    held = [f"{show(name, amount)} {name} on {pool}" for (pool, name), amount in admission.main_usage.items()]
    facts = [f"queue {admission.queue}", f"priority {victim.priority}", *held]
    facts.append(f"running for {duration(dump.time - admission.time)}")
    again = f"; it starts again on {listing(victim.admission.pools)}" if victim.admission else ""
    return f"evicts {title(victim)} ({', '.join(facts)}){again}"


def _ahead(ahead: list[Workload]) -> str:
    if not ahead:
        return "ahead of it in its queue: nothing"
    names = (f"{title(workload)} (priority {workload.priority})" for workload in ahead)
    return f"ahead of it in its queue: {listing(names, most=4)}"


def _shortage(shortage: Shortage) -> Iterator[str]:
    resource, (own, *others) = shortage.resource, shortage.holders

    def share(holding: Holding) -> str:
        return f"{show(resource, holding.used)} of {show(resource, holding.guaranteed)} guaranteed"

    needs, free = show(resource, shortage.needs), show(resource, shortage.free)
    yield f"{shortage.pool}: it needs {needs} {resource}, and its queue can get {free} now"
    limit = ", and is too near its borrowingLimit" if shortage.is_at_limit else ""
    yield f"  its queue uses {share(own)}{limit}"
    borrowers = [holding for holding in others if holding.used > holding.guaranteed]
    if borrowers:
        amounts = (f"{each.queue} ({show(resource, each.used - each.guaranteed)})" for each in borrowers)
        yield f"  borrowed by {listing(amounts, most=5)}"
    if within := sorted(others[len(borrowers) :], key=lambda holding: -holding.used):
        amounts = (f"{each.queue} ({show(resource, each.used)})" for each in within)
        yield f"  held within their guarantees by {listing(amounts, most=5)}"


def _shortage_as_json(shortage: Shortage) -> dict[str, Any]:
    resource = shortage.resource
    holders = [
        {
            "queue": each.queue,
            "used": spell(resource, each.used),
            "guaranteed": spell(resource, each.guaranteed),
        }
        for each in shortage.holders
    ]
    needs, free = spell(resource, shortage.needs), spell(resource, shortage.free)
    return {"pool": shortage.pool, "resource": resource, "needs": needs, "free": free, "holders": holders}
