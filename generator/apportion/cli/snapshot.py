"""`apportion snapshot`: the one command that contacts a cluster."""

from pathlib import Path

import click

from apportion.cli import options
from apportion.cli.output import Output


@click.command("snapshot")
@click.option(
    "--output",
    "-o",
    "file",
    metavar="FILE",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write it. For a fleet, DIR/ENV.json.",
)
@click.option("--kube-context", metavar="NAME", help="The context to read from. By default the current one.")
@options.environments
@options.reporting()
def command(output: Output, file: Path, kube_context: str | None, names: tuple[str, ...]) -> None:
    """Save a cluster's queues and Workloads, for --live and drift.

    Only reads, through your kubectl. In a repository it also saves the cluster's copies of the objects in
    out/. It keeps no Secret, and no environment, command, argument or annotation of a pod.
    """
    from apportion.kube import kinds
    from apportion.kube.atomic import write_files
    from apportion.kube.words import plural, printable
    from apportion.live.kubectl import Kubectl
    from apportion.live.snapshot import Snapshot
    from apportion.pipeline.files import rendered_environments
    from apportion.pipeline.reading import read_paths
    from apportion.review.drift import synced
    from apportion.review.parts import sync_metadata_facts
    from apportion.spec.repository import OUT

    if str(file) == "-" or (file.is_file() and file.suffix.lower() != ".json"):
        raise click.UsageError(f"-o would not write a snapshot to {file}; name a file such as live.json")
    environments = options.choose(names, rendered_environments())
    rendered = [found for name in environments for found in synced(read_paths([f"{OUT}/{name}"]).manifests)]
    kubectl = Kubectl(kube_context)
    click.echo(printable(f"Reading from context {kubectl.context}."), err=True)
    tracking = [key for tool in sync_metadata_facts() for key in tool.tracking_annotations]
    snapshot = Snapshot(kubectl, rendered, tracking)
    snapshot.take()
    write_files({str(file): snapshot.encode()})

    workloads = sum(kind == kinds.WORKLOAD for kind, _, _ in snapshot.items)
    others = len(snapshot.items) - workloads
    summary = f"Wrote {file}: {plural(workloads, 'Workload')} and {plural(others, 'other object')}."
    if not environments:
        summary += " There is no out/ here, so it holds only what Kueue reads, which limits `drift`."
    data = {"file": str(file), "context": kubectl.context, "workloads": workloads, "objects": others}
    output.finish(snapshot.findings, printable(summary), snapshot=data)
