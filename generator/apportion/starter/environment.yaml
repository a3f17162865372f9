# One file in this folder is one cluster. Change it, run `apportion render`, and commit it with out/.
# For completion in an editor, point it at the output of `apportion schema spec`.
version: 1
versions: {kubernetes: "1.34", kueue: "0.19"}
# sync: {tool: argocd, repo: "https://git.example.com/fleet.git"}   # or flux; adds out/dev/bootstrap/

pools:
  cpu:
    nodes: 4
    capacity: {cpu: 32, memory: 125Gi}
    reserved: {cpu: 2, memory: 5Gi}
    labels: {example.com/pool: cpu}
  gpu:
    nodes: 2
    capacity: {cpu: 128, memory: 1006Gi, nvidia.com/gpu: 8}
    reserved: {cpu: 4, memory: 30Gi}
    labels: {example.com/pool: gpu}
    taints: ["nvidia.com/gpu=present:NoSchedule"]

priorities:
  urgent: {value: 1000}
  batch: {value: 100}

cohorts:
  company: {}

queues:
  research:
    namespaces: [research]
    cohort: company
    quota:
      cpu: 50%
      gpu: 12 gpus
  product:
    namespaces: [product]
    cohort: company
    quota:
      cpu: rest
      gpu: rest
