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
            assert api.refusal(api.create, submission("strict"))
            assert api.refusal(api.create, submission("research", "research", "production"))
            assert api.refusal(api.create, submission("fallback", None, "production"))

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
    ],
)
def test_let_through(api, manifest):
    assert api.refusal(api.create, manifest) is None


@pytest.mark.parametrize(
    "manifest",
    [
        pytest.param(submission("research", "research", "production"), id="another priority"),
        pytest.param(submission("common", "research", "production"), id="the same in a shared namespace"),
        pytest.param(submission("fallback", None, "production"), id="the same through the default queue"),
        pytest.param(submission("research", "research", priorityClassName="urgent"), id="a pod's priority"),
        pytest.param(submission("strict"), id="no queue"),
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
