# An AMD cluster on existing nodes, where Kaiwo owns the Kueue objects.
extends: [base/org.yaml]
scheduler: kaiwo
versions: {kueue: "0.12", kaiwo: "0.2"}

pools:
  cpu:
    nodes: 4
    capacity: {cpu: 96, memory: 754Gi}
    reserved: {cpu: 4, memory: 24Gi}
    labels: {example.com/pool: cpu}
  mi300x:
    nodes: 8
    capacity: {cpu: 224, memory: 2015Gi, amd.com/gpu: 8}
    reserved: {cpu: 8, memory: 63Gi}
    labels: {example.com/pool: mi300x}

devices:
  amd: {plugin: amd, pools: [mi300x]}
  data-movers: {plugin: intel-dsa, pools: [cpu], mode: operator, perNode: 2}

cohorts:
  kaiwo: {}

queues:
  kaiwo:  # where Kaiwo sends workloads that name no queue
    namespaces: [sandbox]
    cohort: kaiwo
    quota:
      cpu: 1 node
      mi300x: {nominal: 8 gpus, borrow: 2 nodes}
  speech:
    namespaces: [speech]
    cohort: kaiwo
    quota:
      cpu: rest
      mi300x: rest
