"""The kinds that the tool knows by name. Two are called NodePool, so each is a group and a name."""

from typing import NamedTuple


class Kind(NamedTuple):
    group: str
    name: str


KUEUE = "kueue.x-k8s.io"
ADMISSION_CHECK = Kind(KUEUE, "AdmissionCheck")
CLUSTER_QUEUE = Kind(KUEUE, "ClusterQueue")
COHORT = Kind(KUEUE, "Cohort")
LOCAL_QUEUE = Kind(KUEUE, "LocalQueue")
PROVISIONING_REQUEST_CONFIG = Kind(KUEUE, "ProvisioningRequestConfig")
RESOURCE_FLAVOR = Kind(KUEUE, "ResourceFlavor")
TOPOLOGY = Kind(KUEUE, "Topology")
WORKLOAD_PRIORITY_CLASS = Kind(KUEUE, "WorkloadPriorityClass")
KUEUE_CONFIGURATION = Kind("config.kueue.x-k8s.io", "Configuration")

KAIWO_QUEUE_CONFIG = Kind("kaiwo.silogen.ai", "KaiwoQueueConfig")
WORKLOAD_SPREAD = Kind("apps.kruise.io", "WorkloadSpread")
IAA_DEVICE_PLUGIN = Kind("deviceplugin.intel.com", "IaaDevicePlugin")
DSA_DEVICE_PLUGIN = Kind("deviceplugin.intel.com", "DsaDevicePlugin")
COREWEAVE_NODE_POOL = Kind("compute.coreweave.com", "NodePool")
KARPENTER_NODE_POOL = Kind("karpenter.sh", "NodePool")

# Armada's files are not Kubernetes objects; these are our names for them.
ARMADA = "armadaproject.io"
ARMADA_EXECUTOR = Kind(ARMADA, "ArmadaExecutor")
ARMADA_QUEUE = Kind(ARMADA, "ArmadaQueue")
ARMADA_SCHEDULER = Kind(ARMADA, "ArmadaScheduler")
ARMADA_SERVER = Kind(ARMADA, "ArmadaServer")

ARGOCD_APPLICATION = Kind("argoproj.io", "Application")
ARGOCD_PROJECT = Kind("argoproj.io", "AppProject")
FLUX_GIT_REPOSITORY = Kind("source.toolkit.fluxcd.io", "GitRepository")
FLUX_KUSTOMIZATION = Kind("kustomize.toolkit.fluxcd.io", "Kustomization")

CONFIG_MAP = Kind("", "ConfigMap")
CRD = Kind("apiextensions.k8s.io", "CustomResourceDefinition")
DAEMON_SET = Kind("apps", "DaemonSet")
DEPLOYMENT = Kind("apps", "Deployment")
JOB = Kind("batch", "Job")
LIMIT_RANGE = Kind("", "LimitRange")
NAMESPACE = Kind("", "Namespace")
NODE = Kind("", "Node")
PRIORITY_CLASS = Kind("scheduling.k8s.io", "PriorityClass")
RESOURCE_QUOTA = Kind("", "ResourceQuota")
SECRET = Kind("", "Secret")
