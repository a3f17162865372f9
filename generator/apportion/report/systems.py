"""What a cluster is taken to run."""

from msgspec import structs

from apportion.cluster.view import Cluster
from apportion.kube.versions import Versions


def scheduler_of(cluster: Cluster) -> str | None:
    if cluster.context.scheduler:
        return cluster.context.scheduler
    return "kaiwo" if cluster.kaiwo else "kueue" if cluster.queues else "armada" if cluster.armada else None


def assumption() -> str:
    """What to say of manifests that have no context."""
    versions = ", ".join(f"{system} {version}" for system, version in structs.asdict(Versions()).items())
    return f"Assumed {versions}; --context FILE sets others."
