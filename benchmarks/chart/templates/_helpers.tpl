{{- define "protected" -}}
annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous
    kustomize.toolkit.fluxcd.io/prune: disabled
{{- end }}

{{- define "taints" -}}
nodeTaints:
  - key: nvidia.com/gpu
    value: present
    effect: NoSchedule
{{- end }}
