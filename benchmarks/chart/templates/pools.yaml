{{- range $name, $pool := .Values.pools }}
---
apiVersion: compute.coreweave.com/v1alpha1
kind: NodePool
metadata:
  name: {{ $name }}
  {{ template "protected" }}
spec:
  instanceType: {{ $pool.instanceType }}
  computeClass: default
  autoscaling: false
  targetNodes: {{ $pool.nodes }}
  {{- if $pool.tainted }}
  {{ template "taints" }}
  {{- end }}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: {{ $name }}
spec:
  nodeLabels:
    compute.coreweave.com/node-pool: {{ $name }}
  {{- if $pool.tainted }}
  {{ template "taints" }}
  {{- end }}
{{- end }}
