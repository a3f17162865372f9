# Valid objects that the generator starts from. It gives each its name.
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ClusterQueue
  spec:
    cohortName: org
    namespaceSelector: &selector
      matchLabels: {team: a}
      matchExpressions: [{key: tier, operator: In, values: [gold]}]
    preemption: {reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority}}
    flavorFungibility: {whenCanBorrow: TryNextFlavor}
    fairSharing: {weight: 2}
    admissionChecksStrategy: {admissionChecks: [{name: check, onFlavors: [a]}]}
    resourceGroups: &groups
    - coveredResources: [cpu, memory]
      flavors:
      - name: a
        resources:
        - {name: cpu, nominalQuota: 8, borrowingLimit: 2, lendingLimit: 4}
        - {name: memory, nominalQuota: 64Gi}
    - coveredResources: [nvidia.com/gpu]
      flavors:
      - {name: b, resources: [{name: nvidia.com/gpu, nominalQuota: 4, lendingLimit: 1}]}
- apiVersion: kueue.x-k8s.io/v1beta1
  kind: ClusterQueue
  spec:
    cohort: org
    admissionChecks: [check]
    flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: Preempt}
    resourceGroups: *groups
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: Cohort, spec: {parentName: org, resourceGroups: *groups}}
- {apiVersion: kueue.x-k8s.io/v1beta1, kind: Cohort, spec: {fairSharing: {weight: 500m}}}
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, spec: {clusterQueue: a, stopPolicy: Hold}}
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ResourceFlavor
  spec:
    nodeLabels: &labels {example.com/pool: a}
    topologyName: a
    nodeTaints: &taints [{key: a, value: b, effect: NoSchedule}]
    tolerations: &tolerations
    - {key: a, operator: Equal, value: b, effect: NoSchedule}
    - {operator: Exists, effect: NoExecute, tolerationSeconds: 60}
- {apiVersion: kueue.x-k8s.io/v1beta1, kind: ResourceFlavor, spec: {nodeLabels: *labels, nodeTaints: *taints}}
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Topology
  spec: &topology {levels: [{nodeLabel: example.com/rack}, {nodeLabel: kubernetes.io/hostname}]}
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, value: 100, description: a}
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: AdmissionCheck
  spec: {controllerName: example.com/check, parameters: {apiGroup: example.com, kind: Config, name: a}}
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ProvisioningRequestConfig
  spec:
    provisioningClassName: a
    managedResources: [cpu]
    podSetUpdates: {nodeSelector: [{key: a, valueFromProvisioningClassDetail: b}]}
- apiVersion: kaiwo.silogen.ai/v1alpha1
  kind: KaiwoQueueConfig
  spec:
    clusterQueues: [{name: a, namespaces: [a], spec: {cohort: a, resourceGroups: *groups}}]
    resourceFlavors: [{name: a, nodeLabels: *labels, taints: *taints}]
    topologies: [{metadata: {name: a}, spec: *topology}]
    workloadPriorityClasses: [{metadata: {name: a}, value: 1}]
- apiVersion: apps.kruise.io/v1alpha1
  kind: WorkloadSpread
  spec:
    targetRef: {apiVersion: apps/v1, kind: Deployment, name: a}
    subsets:
    - name: a
      maxReplicas: 50%
      requiredNodeSelectorTerm: &term {matchExpressions: [{key: zone, operator: In, values: [a]}]}
      patch: {metadata: {labels: {a: b}}}
- {apiVersion: deviceplugin.intel.com/v1, kind: IaaDevicePlugin, spec: {sharedDevNum: 2, tolerations: *tolerations}}
- {apiVersion: deviceplugin.intel.com/v1, kind: DsaDevicePlugin, spec: {logLevel: 2, driver: idxd}}
- apiVersion: compute.coreweave.com/v1alpha1
  kind: NodePool
  spec:
    instanceType: a
    targetNodes: 2
    autoscaling: true
    minNodes: 0
    maxNodes: 4
    gpu: {version: "570"}
    image: {kernel: a, kargs: {append: [a]}}
    nodeTaints: *taints
- apiVersion: karpenter.sh/v1
  kind: NodePool
  spec:
    limits: {cpu: 100}
    disruption: {consolidateAfter: 1m, budgets: [{nodes: "1", schedule: "@daily", duration: 1h}]}
    template:
      metadata: {labels: *labels}
      spec:
        nodeClassRef: {group: example.com, kind: NodeClass, name: a}
        taints: *taints
        requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [spot], minValues: 1}
        - {key: example.com/generation, operator: Gt, values: ["2"]}
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  spec:
    project: a
    source: {repoURL: a, path: a}
    destination: {name: a}
    syncPolicy: {automated: {prune: true}}
- {apiVersion: argoproj.io/v1alpha1, kind: AppProject, spec: {clusterResourceWhitelist: [{group: a, kind: A}]}}
- {apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, spec: {url: "https://example.com/a", interval: 1m}}
- apiVersion: kustomize.toolkit.fluxcd.io/v1
  kind: Kustomization
  spec: {interval: 1m, prune: true, sourceRef: {kind: GitRepository, name: a}}

- apiVersion: v1
  kind: Namespace
  metadata: {labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/warn-version: v1.30}}
- {apiVersion: v1, kind: ConfigMap, immutable: true, data: {a: b}, binaryData: {c: YQ==}}
- {apiVersion: v1, kind: Secret, type: kubernetes.io/basic-auth, data: {username: YQ==}, stringData: {a: b}}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 100, preemptionPolicy: Never}
- apiVersion: v1
  kind: ResourceQuota
  spec:
    hard: {pods: 10, requests.cpu: 4, requests.nvidia.com/gpu: 2}
    scopes: [NotTerminating]
    scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [a]}]}
- {apiVersion: v1, kind: ResourceQuota, spec: {hard: {requests.storage: 1Ti, count/jobs.batch: 4, secrets: 2}}}
- apiVersion: v1
  kind: LimitRange
  spec:
    limits:
    - {type: Container, min: {cpu: 100m}, defaultRequest: {cpu: 1}, default: {cpu: 2}, max: {cpu: 8}}
    - {type: Pod, max: {memory: 64Gi}}
- apiVersion: apps/v1
  kind: DaemonSet
  spec:
    selector: &own {matchLabels: {app: a}}
    updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%}}
    template: &template
      metadata: {labels: {app: a}}
      spec: &pod
        containers: [{name: a, image: a}]
- apiVersion: apps/v1
  kind: DaemonSet
  spec:
    selector: *own
    template:
      metadata: {labels: {app: a}}
      spec:
        initContainers: [{name: b, image: a, restartPolicy: Always}]
        containers:
        - name: a
          image: a
          ports: [{name: http, containerPort: 80, hostPort: 80}]
          livenessProbe: {httpGet: {port: http, httpHeaders: [{name: A, value: b}]}}
          readinessProbe: {tcpSocket: {port: 80}}
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          envFrom: [{configMapRef: {name: a}}]
          env:
          - {name: A, value: b}
          - {name: B, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          - {name: C, valueFrom: {secretKeyRef: {name: a, key: b}}}
          - {name: D, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
- apiVersion: apps/v1
  kind: DaemonSet
  spec:
    selector: *own
    template:
      metadata: {labels: {app: a}}
      spec:
        containers:
        - name: a
          image: a
          volumeMounts:
          - {name: a, mountPath: /a, readOnly: true}
          - {name: b, mountPath: /b, subPath: a, mountPropagation: HostToContainer}
          volumeDevices: [{name: c, devicePath: /dev/a}]
        volumes:
        - {name: a, hostPath: {path: /a, type: Directory}}
        - {name: b, configMap: {name: a, defaultMode: 420, items: [{key: a, path: a}]}}
        - {name: c, persistentVolumeClaim: {claimName: a}}
        - {name: d}
        - name: e
          projected:
            sources:
            - serviceAccountToken: {path: a, expirationSeconds: 600}
            - downwardAPI: {items: [{path: b, fieldRef: {fieldPath: metadata.labels}}]}
        - name: f
          ephemeral:
            volumeClaimTemplate: &claim
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
- apiVersion: apps/v1
  kind: DaemonSet
  spec:
    selector: *own
    template:
      metadata: {labels: {app: a}}
      spec:
        hostNetwork: true
        resourceClaims: [{name: a, resourceClaimTemplateName: a}]
        securityContext: {runAsUser: 1, seccompProfile: {type: RuntimeDefault}, sysctls: [{name: kernel.a, value: "1"}]}
        dnsConfig: {nameservers: [192.0.2.1], searches: [example.com]}
        containers:
        - name: a
          image: a
          securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [NET_ADMIN]}}
          resources:
            claims: [{name: a}]
            requests: {cpu: 500m, memory: 1Gi, nvidia.com/gpu: 1}
            limits: {cpu: 1, nvidia.com/gpu: 1, hugepages-2Mi: 4Mi}
- apiVersion: apps/v1
  kind: Deployment
  spec:
    selector: *own
    strategy: {rollingUpdate: {maxSurge: 1}}
    template:
      metadata: {labels: {app: a}}
      spec:
        containers: [{name: a, image: a}]
        nodeSelector: *labels
        tolerations: *tolerations
        topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: *own, matchLabelKeys: [a]}
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [*term]}
            preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: *term}]
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: *selector}]
- apiVersion: apps/v1
  kind: StatefulSet
  spec: {selector: *own, template: *template, volumeClaimTemplates: [{<<: *claim, metadata: {name: a}}]}
- apiVersion: batch/v1
  kind: Job
  spec: &job
    completions: 2
    template: {spec: {<<: *pod, restartPolicy: Never}}
- {apiVersion: batch/v1, kind: CronJob, spec: {schedule: 0 3 * * *, jobTemplate: {spec: *job}}}

- {apiVersion: example.com/v1, kind: Widget, formats: {}}
- apiVersion: example.com/v1
  kind: Widget
  spec:
    min-size: 2
    ratio: 3
    from: "2030-01-31T12:00:00Z"
    until: "2030-01-31T12:00:01Z"
    generation: 3
    tags: [a, b]
    ports: [{port: 1, weight: 2}, {port: 2, weight: 80}]
    source: {git: a}
    template: {apiVersion: v1, kind: A, metadata: {labels: {a: b}}}
