"""How Kueue's releases differ. Code asks for a feature by name, and never compares Kueue's version itself.

The fields and limits of each release's schemas are in `gate/definitions/kueue.yaml`.
"""

from typing import NamedTuple

from apportion.kube.versions import first_release, release


class Feature(NamedTuple):
    since: str  # the first release that has it, as all later ones do
    source: str  # where to check it in Kueue's repository
    backports: tuple[str, ...] = ()  # the first release of each older line that has it too

    def is_in(self, version: str) -> bool:
        """Whether a release of Kueue, such as `versions.kueue`, has this feature."""
        pinned = release(version)
        for first in map(first_release, self.backports):
            if pinned[:2] == first[:2] and pinned >= first:
                return True
        return pinned >= first_release(self.since)


# API versions and names
BETA_COHORT = Feature("0.13", "apis/kueue/v1beta1/cohort_types.go")
BETA_TOPOLOGY = Feature("0.14", "apis/kueue/v1beta1/topology_types.go")  # v1alpha1 is then no longer served
MAY_STOP_SEARCH = Feature("0.15", "apis/kueue/v1beta1/clusterqueue_types.go")  # was Borrow and Preempt
SERVES_V1BETA2 = Feature("0.15", "apis/kueue/v1beta2")
STORES_V1BETA2 = Feature("0.16", "config/components/crd/bases")
DROPS_V1BETA1 = Feature("0.20", "CHANGELOG/CHANGELOG-0.20.md")
IGNORES_QUEUE_ANNOTATION = Feature("0.15", "CHANGELOG/CHANGELOG-0.15.md")  # only the label names a queue

# Webhooks
LIMITS_QUOTA_TOTALS = Feature("0.14", "pkg/webhooks/clusterqueue_webhook.go")
CHECKS_ON_FLAVORS = Feature("0.17.1", "pkg/webhooks/clusterqueue_webhook.go", backports=("0.16.6",))
REJECTS_STALE_ON_FLAVORS = Feature("0.20", "CHANGELOG/CHANGELOG-0.20.md")  # in any update

# The Configuration
MANAGES_TRAIN_JOBS = Feature("0.14", "pkg/controller/jobs/trainjob")
MANAGES_RAY_SERVICES = Feature("0.17", "pkg/controller/jobs/rayservice")
MANAGES_SPARK_APPLICATIONS = Feature("0.17", "pkg/controller/jobs/sparkapplication")
IMPLIES_POD_INTEGRATION = Feature("0.15", "pkg/controller/jobframework/integrationmanager.go")
SHIPS_POD_INTEGRATIONS = Feature("0.16", "charts/kueue/values.yaml")
SHIPS_WITHOUT_KUBEFLOW_V1_JOBS = Feature("0.19", "charts/kueue/values.yaml")
SHIPS_MORE_WORKERS = Feature("0.19", "charts/kueue/values.yaml")
SHIPS_1000_QPS = Feature("0.20", "CHANGELOG/CHANGELOG-0.20.md")
ALWAYS_WAITS_FOR_PODS = Feature("0.19", "apis/config/v1beta2/defaults.go")
IGNORES_QUEUE_VISIBILITY = Feature("0.14", "pkg/config/validation.go")
CHECKS_GATE_DEPENDENCIES = Feature("0.18", "pkg/config/validation.go", backports=("0.16.9", "0.17.4"))
LIMITS_CUSTOM_LABELS = Feature("0.19", "pkg/config/validation.go")
SHARES_DEVICE_CLASSES = Feature("0.19", "pkg/config/validation.go")  # and takes several sources
RESERVES_THE_NAME_PODS = Feature("0.19.3", "CHANGELOG/CHANGELOG-0.19.md")
CHECKS_METRICS_SELECTOR = Feature("0.20", "CHANGELOG/CHANGELOG-0.20.md")
HAS_UNLISTED_GATES = Feature("0.20", "CHANGELOG/CHANGELOG-0.20.md")  # its notes do not name every gate

# Jobs
TAKES_10_POD_SETS = Feature("0.18", "apis/kueue/v1beta2/workload_types.go")
TAKES_18_POD_SETS = Feature("0.19", "apis/kueue/v1beta2/workload_types.go")
LIMIT_BEATS_DEFAULT_REQUEST = Feature("0.19.3", "CHANGELOG/CHANGELOG-0.19.md", backports=("0.18.7",))
ADMIN_ACCESS_IS_FREE = Feature("0.20", "CHANGELOG/CHANGELOG-0.20.md")

# Admission
MULTIKUEUE_WITH_TOPOLOGY = Feature("0.15", "pkg/cache/scheduler/clusterqueue.go")
MULTIKUEUE_EXCLUDES_PROVISIONING = Feature("0.16", "pkg/cache/scheduler/clusterqueue.go")
NAMESPACE_SELECTOR_ALWAYS_HOLDS = Feature("0.15", "pkg/controller/jobframework/reconciler.go")
IGNORES_UNCOVERED_ZERO_REQUESTS = Feature("0.16", "pkg/scheduler/flavorassigner/flavorassigner.go")
MATCHES_ONLY_A_FLAVORS_OWN_LABELS = Feature(
    "0.18.2", "pkg/scheduler/flavorassigner/flavorassigner.go", backports=("0.17.6",)
)
