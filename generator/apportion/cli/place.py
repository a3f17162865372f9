"""`apportion place`: where a job would be admitted."""

import re
from typing import TYPE_CHECKING

import click

from apportion.cli import folder_options, options
from apportion.cli.output import Output
from apportion.kube.words import printable

if TYPE_CHECKING:
    from apportion.cluster.decision import Placement


def _pairs(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    """`a=1,b=2`, or the option repeated."""
    pairs = {}
    for pair in (pair for value in values for pair in value.split(",")):
        key, equals, value = (part.strip() for part in pair.partition("="))
        if key in pairs:
            raise click.BadParameter(f"{key} is given twice")
        if not key or not equals:
            raise click.BadParameter(f"{pair!r} is not {param.metavar}")
        pairs[key] = value
    return pairs


def _requests(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    from apportion.kube.quantity import parse

    requests = _pairs(ctx, param, values)
    for resource, amount in requests.items():
        try:
            if parse(amount) < 0 or not any(map(str.isdigit, amount)):
                raise ValueError(f"{amount!r} is not an amount")
        except ValueError as error:
            raise click.BadParameter(f"{resource}: {error}") from None
    return requests


@click.command("place")
@click.argument("paths", metavar="[JOB]...", nargs=-1, type=options.input_path)
@options.places(
    "Environments of out/, `all`, or files and folders of manifests. Optional if out/ has only one."
)
@click.option(
    "--queue", help="A ClusterQueue, LocalQueue or other scheduler's queue, in place of a job's own."
)
@click.option(
    "--request",
    "requests",
    metavar="RESOURCE=AMOUNT",
    multiple=True,
    callback=_requests,
    help="Of each pod. Repeatable.",
)
@click.option(
    "--count", metavar="N", type=click.IntRange(1, 2**31 - 1), help="The number of pods; 1 if left out."
)
@click.option(
    "--toleration", "tolerations", metavar="KEY[=VALUE][:EFFECT]", multiple=True, help="Repeatable."
)
@click.option(
    "--selector", metavar="LABEL=VALUE", multiple=True, callback=_pairs, help="A node label. Repeatable."
)
@click.option("--topology", metavar="LEVEL", help="The topology level that all pods must share.")
@click.option("--priority", metavar="CLASS", help="The priority class, in place of a job's own.")
@click.option("-n", "--namespace", help="For a job that names none.")
@folder_options.exclude
@folder_options.schema_locations
@click.option(
    "--live",
    metavar="FILE",
    type=options.input_path,
    help="A dump of the cluster, or a folder of ENV.json: say what would happen now.",
)
@click.option("--workload", metavar="NAMESPACE/NAME", help="A Workload or job in the dump: say why it waits.")
@options.context
@options.reporting()
def command(
    output: Output,
    paths: tuple[str, ...],
    places: tuple[str, ...],
    queue: str | None,
    requests: dict[str, str],
    count: int | None,
    tolerations: tuple[str, ...],
    selector: dict[str, str],
    topology: str | None,
    priority: str | None,
    namespace: str | None,
    exclude: tuple[str, ...],
    schema_locations: tuple[str, ...],
    live: str | None,
    workload: str | None,
    context_file: str | None,
) -> None:
    """Say where each job would be admitted if nothing else ran, or why nowhere.

    JOB is a file, a folder or - for standard input. Without one, describe a job with --queue, --request
    and --count. Exits with 1 if a job is turned down; with several environments, by all of them.

    With --live, say whether it would start now, whom it would evict, or what it waits for. The
    configuration is then the dump's own, unless --in names another.
    """
    from apportion.checks.jobs import judge
    from apportion.checks.omissions import left_out_of
    from apportion.cli import place_fleet
    from apportion.cli.place_jobs import JobInput
    from apportion.cluster.context import Expectation
    from apportion.cluster.placement import place
    from apportion.pipeline.examine import admit, in_environment
    from apportion.pipeline.reading import read_paths

    describes_pods = requests or count or tolerations or selector or topology
    if workload:
        _check_workload(workload, live, paths or describes_pods or queue or priority or namespace)
    elif paths and describes_pods:
        raise click.UsageError("give either JOB, or --request with the options that describe its pods")
    elif not paths and not (queue and requests):
        raise click.UsageError("give JOB, or --queue and --request")
    if [*paths, *places, live].count("-") > 1:
        raise click.UsageError("standard input can be read only once")

    described = Expectation(
        queue=queue or "",
        requests=dict(requests),
        count=count or 1,
        tolerations=list(tolerations),
        node_selector=selector,
        priority=priority,
        topology=topology,
    )
    asked = JobInput(paths, described, namespace)
    if fleet := _paths_by_environment(places):
        if live or "-" in places:
            raise click.UsageError("--live and `--in -` describe one cluster, so name one environment")
        each = (read_paths(own, context_file, exclude, schema_locations) for own in fleet.values())
        place_fleet.finish(output, zip(fleet, each, strict=True), asked)

    read = None
    if places or not live:
        read = read_paths(options.cluster_paths(places), context_file, exclude, schema_locations)
    if live:
        from apportion.cli.place_live import LiveCluster

        now = LiveCluster(live, read, context_file)
        read, examination = now.inputs, now.examination
    else:
        assert read
        examination = admit(read)
    cluster = examination.cluster
    findings = [*read.findings, *left_out_of(cluster)]
    if workload:
        now.finish(output, [now.retry(workload)], findings)
    jobs = asked.jobs_for(cluster, findings)
    if live:
        now.finish(output, [now.submit(job) for job in jobs], findings)
    placements = [place(cluster, job) for job in jobs]
    for job, placement in zip(jobs, placements, strict=True):
        findings += judge(cluster, job, placement)
    if output.format == "text" and (admitted := [_as_text(found) for found in placements if found.admitted]):
        click.echo("\n\n".join(admitted))
        if findings:
            click.echo()
    output.finish(in_environment(read.name, findings), placements=[found.as_json() for found in placements])


def _check_workload(workload: str, live: str | None, describes_a_job: object) -> None:
    if not live:
        raise click.UsageError("--workload needs --live FILE, a dump that holds it")
    if describes_a_job:
        raise click.UsageError("give either --workload, or a job")
    if not re.fullmatch(r"([A-Za-z]+/)?[^/]+/[^/]+", workload):
        raise click.BadParameter(f"{workload!r} is not NAMESPACE/NAME", param_hint="--workload")


def _paths_by_environment(places: tuple[str, ...]) -> dict[str, list[str]]:
    """The files and folders of each environment, if `--in` names several or `all`. Otherwise nothing."""
    from apportion.pipeline.files import rendered_environments

    known = rendered_environments()
    names = [place for place in places if place in known]
    others = [place for place in places if place not in known]
    if known and "all" in others:
        names, others = known, [place for place in others if place != "all"]
    elif len(set(names)) < 2:
        return {}
    return {name: options.cluster_paths((name, *others)) for name in names}


def _as_text(placement: "Placement") -> str:
    lines = [f"  {resource}: {pool}" for resource, pool in placement.pools.items()]
    lines += [f"  not {pool}: {reason}" for pool, reason in placement.refusals.items()]
    headline = f"{click.style(printable(placement.object), bold=True)}: {printable(placement.reason)}"
    return "\n".join([headline, *map(printable, lines)])
