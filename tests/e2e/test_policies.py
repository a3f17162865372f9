"""The rendered admission policies, enforced by the real API server."""

import pytest
from e2e.lab import kueue
from e2e.lab.client import ref
from e2e.lab.jobs import PRIORITY_LABEL, QUEUE_LABEL, container, job

SPEC = """
pools:
  general: {labels: {example.com/pool: general}}
priorities:
  batch: {value: 100}
  production: {value: 1000}
queues:
  research:
    namespaces: [research, common]
    priorities: [batch]
    quota: {general: {cpu: 8, memory: 8Gi}}
  serving:
    namespaces: [serving, common]
    quota: {general: {cpu: 8, memory: 8Gi}}
  strict:
    namespaces: [strict]
    requireQueue: true
    quota: {general: {cpu: 8, memory: 8Gi}}
  fallback:
    namespaces: [fallback]
    localQueue: default
    requireQueue: true
    priorities: [batch]
    quota: {general: {cpu: 8, memory: 8Gi}}
"""


def submission(namespace, queue=None, priority=None, **pod):
    labels = {key: value for key, value in [(QUEUE_LABEL, queue), (PRIORITY_LABEL, priority)] if value}
    return job("work", namespace, labels, {"containers": [container("main", requests={"cpu": 1})]} | pod)


def made_by(api_version, kind, manifest):
    owner = {"apiVersion": api_version, "kind": kind, "name": "maker", "uid": "1", "controller": True}
    return manifest | {"metadata": manifest["metadata"] | {"ownerReferences": [owner]}}


def pod(job):
    return job | {"apiVersion": "v1", "kind": "Pod", "spec": job["spec"]["template"]["spec"]}


def cron_job(job):
    template = {"metadata": {"labels": job["metadata"]["labels"]}, "spec": job["spec"]}
    return ref("batch/v1", "CronJob", "nightly", job["metadata"]["namespace"]) | {
        "spec": {"schedule": "@daily", "jobTemplate": template}
    }


UNQUEUED, TOO_URGENT = submission("strict"), submission("research", "research", "production")
OPERATOR = ("example.com/v1", "Pipeline")


@pytest.fixture(scope="module")
def api(new_cluster, new_repo):
    repo = new_repo()
    assert repo.render(SPEC).code == 0
    urgent = ref("scheduling.k8s.io/v1", "PriorityClass", "urgent") | {"value": 100_000}
    with new_cluster() as cluster:
        kueue.start(cluster, job_webhooks=True)
        cluster.install([*repo.objects().values(), urgent])
        api = cluster.api

        def enforced():
            assert api.refusal(api.create, UNQUEUED)
            assert api.refusal(api.create, TOO_URGENT)
            assert api.refusal(api.create, submission("fallback", None, "production"))

            assert api.refusal(api.create, pod(submission("strict", "strict"))) is None  # has its account

        cluster.eventually(enforced)
        yield api


@pytest.mark.parametrize(
    "manifest",
    [
        pytest.param(submission("research", "research", "batch"), id="an allowed priority"),
        pytest.param(submission("research", "research"), id="no priority"),
        pytest.param(submission("research"), id="no queue where none is required"),
        pytest.param(submission("serving", "serving", "production"), id="a queue without the rule"),
        pytest.param(submission("common", "serving", "production"), id="that queue in a shared namespace"),
        pytest.param(submission("strict", "strict"), id="the required queue"),
        pytest.param(submission("fallback"), id="the default queue, which Kueue fills in"),
        pytest.param(submission("default", None, "production"), id="a namespace of no queue"),
        pytest.param(cron_job(submission("strict", "strict")), id="a CronJob that names the queue"),
        pytest.param(made_by("batch/v1", "Job", pod(UNQUEUED)), id="a Job's pod"),
        pytest.param(made_by("batch/v1", "CronJob", UNQUEUED), id="the Job of an older CronJob"),
        pytest.param(made_by(*OPERATOR, pod(UNQUEUED)), id="an operator's service pod"),
    ],
)
def test_let_through(api, manifest):
    assert api.refusal(api.create, manifest) is None


@pytest.mark.parametrize(
    "manifest",
    [
        pytest.param(TOO_URGENT, id="another priority"),
        pytest.param(submission("common", "research", "production"), id="the same in a shared namespace"),
        pytest.param(submission("fallback", None, "production"), id="the same through the default queue"),
        pytest.param(submission("research", "research", priorityClassName="urgent"), id="a pod's priority"),
        pytest.param(UNQUEUED, id="no queue"),
        pytest.param(pod(UNQUEUED), id="a bare pod with no queue"),
        pytest.param(cron_job(UNQUEUED), id="a CronJob with no queue"),
        pytest.param(cron_job(TOO_URGENT), id="a CronJob with another priority"),
        pytest.param(made_by(*OPERATOR, UNQUEUED), id="an operator's Job with no queue"),
        pytest.param(made_by(*OPERATOR, TOO_URGENT), id="an operator's Job with another priority"),
        pytest.param(made_by(*OPERATOR, pod(TOO_URGENT)), id="an operator's pod with another priority"),
    ],
)
def test_denied(api, manifest):
    assert "ValidatingAdmissionPolicy" in (api.refusal(api.create, manifest) or "accepted")


def test_a_waiting_job_cannot_be_relabelled_past_the_policies(api):
    waiting = submission("research", "research", "batch")
    waiting["spec"]["parallelism"] = 100
    api.create(waiting)
    with pytest.raises(AssertionError, match="ValidatingAdmissionPolicy"):
        api.patch(waiting, {"metadata": {"labels": {PRIORITY_LABEL: "production"}}})
