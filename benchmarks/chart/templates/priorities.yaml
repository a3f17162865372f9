{{- range $name, $value := .Values.priorities }}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata:
  name: {{ $name }}
value: {{ $value }}
{{- end }}
