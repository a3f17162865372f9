"""The jobs that `apportion place` is asked about."""

from apportion.checks.job_files import read_jobs
from apportion.cluster.context import Expectation
from apportion.cluster.jobs import Job, described
from apportion.cluster.view import Cluster
from apportion.kube.findings import Finding
from apportion.pipeline import inputs
from apportion.pipeline.files import walk


class JobInput:
    """Files of jobs, or else one job that options describe. The files are read once, for all clusters."""

    def __init__(self, paths: tuple[str, ...], options: Expectation, namespace: str | None) -> None:
        """With files, only the `queue` and `priority` of the options count, and replace the jobs' own."""
        self._paths, self._options, self._namespace = paths, options, namespace
        self._faults: list[Finding] = []
        files = [file for path in paths for file in walk(path)]
        self._sources = list(inputs.read_sources(files, self._faults))

    def jobs_for(self, cluster: Cluster, findings: list[Finding]) -> list[Job]:
        """The jobs as one cluster would take them. Faults go to `findings`."""
        if not self._paths:
            return [described("Job/described", self._options, self._namespace)]
        findings += self._faults
        if self._faults and not self._sources:
            return []
        jobs = read_jobs(self._sources, cluster, self._namespace, findings)
        for job in jobs:
            job.priority = self._options.priority or job.priority
            if self._options.queue:
                job.queue, job.by_any_name = self._options.queue, True
        return jobs
