# A small cluster on existing nodes, synced by Flux. Each L4 is time-sliced into four.
extends: [base/org.yaml]
sync: {tool: flux}

pools:
  cpu:
    nodes: 3
    capacity: {cpu: 32, memory: 125Gi}
    reserved: {cpu: 2, memory: 5Gi}
    labels: {example.com/pool: cpu}
  l4:
    nodes: 2
    capacity: {cpu: 48, memory: 188Gi, nvidia.com/gpu: 4}
    reserved: {cpu: 2, memory: 8Gi}
    labels: {example.com/pool: l4}
    taints: ["nvidia.com/gpu=present:NoSchedule"]

devices:
  nvidia: {plugin: nvidia, pools: [l4], share: 4}

cohorts:
  dev: {}

queues:
  notebooks:
    namespaces: [notebooks]
    localQueue: default
    cohort: dev
    quota:
      cpu: 1 node
      l4: 75%
  ci:
    namespaces: [ci]
    localQueue: default
    cohort: dev
    quota:
      cpu: rest
      l4: rest
