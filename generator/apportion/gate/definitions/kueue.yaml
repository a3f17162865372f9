statusFields:
  AdmissionCheck: [conditions]
  ClusterQueue:
  - admittedWorkloads
  - conditions
  - fairSharing
  - flavorsReservation
  - flavorsUsage
  - pendingWorkloads
  - pendingWorkloadsStatus
  - reservingWorkloads
  Cohort: [fairSharing]
  LocalQueue:
  - admittedWorkloads
  - conditions
  - fairSharing
  - flavorUsage
  - flavors
  - flavorsReservation
  - flavorsUsage
  - pendingWorkloads
  - reservingWorkloads
versions: {v1beta1: "<0.20", v1beta2: ">=0.15"}
kinds:
  AdmissionCheck:
    names: {plural: admissionchecks}
    subresources: {status: {}}
    schema:
      properties:
        spec:
          required: [controllerName]
          properties:
            controllerName:
              type: string
              x-kubernetes-validations:
              - {rule: self == oldSelf, message: a check cannot move to another controller}
              $where: {v1beta2: {minLength: 1, maxLength: 253}}
            parameters:
              required: [apiGroup, kind, name]
              properties:
                apiGroup: {$ref: dnsName, $where: {v1beta2: {minLength: 1}}}
                kind: {type: string, maxLength: 63, pattern: '^(?i)[a-z]([-a-z0-9]*[a-z0-9])?$', $where: {v1beta2: {minLength: 1}}}
                name: {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$', $where: {v1beta2: {minLength: 1}}}
          $where:
            v1beta1: {properties: {retryDelayMinutes: {$ref: int64, default: 15}}}

  ClusterQueue:
    names: {plural: clusterqueues}
    subresources: {status: {}}
    schema:
      properties:
        spec: {$ref: clusterQueueSpec}

  Cohort:
    names: {plural: cohorts}
    versions: {v1alpha1: "<0.13", v1beta1: ">=0.13 <0.20", v1beta2: ">=0.15"}
    subresources: {status: {}}
    schema:
      properties:
        spec:
          properties:
            parentName: {$ref: dnsName}
            resourceGroups: {$ref: resourceGroups}
            fairSharing: {$ref: fairSharing}
          $where:
            v1alpha1: {properties: {parentName: null, parent: {$ref: dnsName}}}

  LocalQueue:
    names: {plural: localqueues}
    subresources: {status: {}}
    schema:
      properties:
        spec:
          properties:
            clusterQueue:
              $ref: dnsName
              x-kubernetes-validations:
              - {rule: self == oldSelf, message: a LocalQueue cannot move to another ClusterQueue}
            stopPolicy: {$ref: stopPolicy}
            fairSharing: {$ref: fairSharing}

  MultiKueueCluster:
    names: {plural: multikueueclusters}
    subresources: {status: {}}
    schema:
      properties:
        spec:
          $where:
            v1beta1:
              required: [kubeConfig]
              properties:
                kubeConfig: {$ref: kubeConfig}
            "v1beta1 >=0.15":
              properties:
                clusterProfileRef: {$ref: clusterProfileRef}
            v1beta2:
              required: [clusterSource]
              properties:
                clusterSource:
                  properties:
                    kubeConfig: {$ref: kubeConfig}
                    clusterProfileRef: {$ref: clusterProfileRef}
                  x-kubernetes-validations:
                  - rule: "[has(self.kubeConfig),has(self.clusterProfileRef)].filter(x,x==true).size() == 1"
                    message: give exactly one of kubeConfig and clusterProfileRef

  MultiKueueConfig:
    names: {plural: multikueueconfigs}
    schema:
      properties:
        spec:
          required: [clusters]
          properties:
            clusters:
              minItems: 1
              maxItems: 20
              x-kubernetes-list-type: set
              items: {type: string, $where: {v1beta2: {maxLength: 256}}}
              $where:
                "<0.16": {maxItems: 10}
                "v1beta2 >=0.19":
                  x-kubernetes-list-type: atomic
                  x-kubernetes-validations:
                  - {$ref: eachOnce, message: a cluster may stand only once}
          $where:
            "v1beta2 >=0.18": {properties: {quotaManagement: {type: string, enum: [Manual, Automated]}}}

  ProvisioningRequestConfig:
    names: {plural: provisioningrequestconfigs}
    schema:
      properties:
        spec:
          required: [provisioningClassName]
          properties:
            provisioningClassName: {$ref: dnsName, $where: {v1beta2: {minLength: 1}}}
            parameters: {maxProperties: 100, additionalProperties: {type: string, maxLength: 255}}
            managedResources: {$ref: texts, maxItems: 100, x-kubernetes-list-type: set}
            retryStrategy:
              default: {backoffBaseSeconds: 60, backoffLimitCount: 3, backoffMaxSeconds: 1800}
              properties:
                backoffBaseSeconds: {$ref: int32, default: 60}
                backoffLimitCount: {$ref: int32, default: 3}
                backoffMaxSeconds: {$ref: int32, default: 1800}
            podSetMergePolicy:
              type: string
              enum: [IdenticalPodTemplates, IdenticalWorkloadSchedulingRequirements]
            podSetUpdates:
              properties:
                nodeSelector:
                  maxItems: 8
                  items:
                    required: [key, valueFromProvisioningClassDetail]
                    properties:
                      key: {$ref: labelKey, maxLength: 317}
                      valueFromProvisioningClassDetail: {type: string, minLength: 1, maxLength: 32768}
                  $where:
                    v1beta2: {x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [key]}

  ResourceFlavor:
    names: {plural: resourceflavors}
    schema:
      properties:
        spec:
          properties:
            nodeLabels: {$ref: textMap, maxProperties: 8, x-kubernetes-map-type: atomic}
            topologyName: {$ref: dnsName}
            nodeTaints:
              items: {$ref: taint}
              maxItems: 8
              x-kubernetes-list-type: atomic
              x-kubernetes-validations:
              - rule: "self.all(x, x.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute'])"
                message: an effect is NoSchedule, PreferNoSchedule or NoExecute
            tolerations:
              items: {$ref: toleration}
              maxItems: 8
              x-kubernetes-list-type: atomic
              x-kubernetes-validations:
              - rule: "self.all(x, !has(x.key) ? x.operator == 'Exists' : true)"
                message: a toleration with no key needs the operator Exists
              - rule: "self.all(x, has(x.tolerationSeconds) ? x.effect == 'NoExecute' : true)"
                message: tolerationSeconds needs the effect NoExecute
              - rule: "self.all(x, !has(x.operator) || x.operator in ['Equal', 'Exists'])"
                message: an operator is Equal or Exists
              - rule: "self.all(x, has(x.operator) && x.operator == 'Exists' ? !has(x.value) : true)"
                message: the operator Exists takes no value
              - rule: "self.all(x, !has(x.effect) || x.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute'])"
                message: an effect is NoSchedule, PreferNoSchedule or NoExecute
          x-kubernetes-validations:
          - {$ref: labelledIfTopology}
          - rule: "!has(oldSelf.topologyName) || (has(self.nodeLabels) == has(oldSelf.nodeLabels) && (!has(self.nodeLabels) || self.nodeLabels == oldSelf.nodeLabels))"
            message: nodeLabels cannot change while the flavor has a topology
            fieldPath: .nodeLabels
          - rule: "!has(oldSelf.topologyName) || (has(self.tolerations) == has(oldSelf.tolerations) && (!has(self.tolerations) || self.tolerations == oldSelf.tolerations))"
            message: tolerations cannot change while the flavor has a topology
            fieldPath: .tolerations
          - {$ref: sameTopology}
          $where:
            "<0.17":
              x-kubernetes-validations:
              - {$ref: labelledIfTopology}
              - rule: "!has(oldSelf.topologyName) || self == oldSelf"
                message: nothing can change while the flavor has a topology
            ">=0.20":
              x-kubernetes-validations: [{$ref: labelledIfTopology}, {$ref: sameTopology}]

  Topology:
    names: {plural: topologies}
    versions: {v1alpha1: "<0.14", v1beta1: ">=0.14 <0.20", v1beta2: ">=0.15"}
    schema:
      properties:
        spec:
          required: [levels]
          properties:
            levels: {$ref: fixedLevels}
      $where: {v1alpha1: {required: [spec]}}

  Workload:  # in part
    names: {plural: workloads}
    subresources: {status: {}}
    schema:
      properties:
        spec:
          properties:
            queueName: {$ref: text}
            active: {$ref: flag}
            priority: {$ref: int32}
            maximumExecutionTimeSeconds: {$ref: int32}
            podSets:
              items:
                required: [template]
                properties:
                  name: {$ref: text, default: main}
                  count: {$ref: int32, minimum: 0, default: 1}
                  minCount: {$ref: int32}
                  template: {$ref: podTemplate}
                  topologyRequest:
                    properties:
                      required: {$ref: text}
                      preferred: {$ref: text}
                      unconstrained: {$ref: flag}
          $where:
            v1beta1: {properties: {priorityClassName: {$ref: text}, priorityClassSource: {$ref: text}}}
            v1beta2:
              properties:
                priorityClassRef:
                  required: [group, kind, name]
                  properties: {group: {$ref: text}, kind: {$ref: text}, name: {$ref: text}}

  WorkloadPriorityClass:
    names: {plural: workloadpriorityclasses}
    schema:
      required: [value]
      properties:
        value: {$ref: int32}
        description: {type: string, $where: {v1beta2: {maxLength: 2048}}}

parts:
  stopPolicy: {type: string, enum: [None, Hold, HoldAndDrain], default: None}
  fairSharing:
    properties:
      weight: {$ref: quantity, default: 1}
  groupSized: {minItems: 1, maxItems: 64, $where: {"<0.14": {maxItems: 16}}}
  namedEntries: {$ref: groupSized, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name]}
  checkName: {type: string, maxLength: 316, $where: {v1beta2: {minLength: 1}}}
  shortName: {type: string, minLength: 1, maxLength: 256}
  clusterProfileRef: {required: [name], properties: {name: {$ref: shortName}}}
  kubeConfig:
    required: [location]
    properties:
      location: {$ref: shortName, $where: {v1beta1: {minLength: null, maxLength: null}}}
      locationType: {type: string, enum: [Secret, Path], default: Secret}
    $where: {v1beta1: {required: [location, locationType]}}

  levels:
    minItems: 1
    maxItems: 16
    x-kubernetes-list-type: atomic
    items:
      required: [nodeLabel]
      properties:
        nodeLabel: {$ref: labelKey, maxLength: 316}
    x-kubernetes-validations:
    - {$ref: distinctLevels}
    - {$ref: hostLast}
    $where: {"<0.13": {maxItems: 8}}
  fixedLevels:
    $ref: levels
    x-kubernetes-validations:
    - {rule: self == oldSelf, message: the levels of a topology cannot change}
    - {$ref: distinctLevels}
    - {$ref: hostLast}
    $where:
      ">=0.20":
        x-kubernetes-validations:
        - rule: "self == oldSelf || (self[size(self) - 1].nodeLabel == 'kubernetes.io/hostname' && oldSelf[size(oldSelf) - 1].nodeLabel == 'kubernetes.io/hostname')"
          message: the levels of a topology can change only while kubernetes.io/hostname stays the last
        - {$ref: distinctLevels}
        - {$ref: hostLast}

  resourceGroups:
    maxItems: 16
    x-kubernetes-list-type: atomic
    items:
      required: [coveredResources, flavors]
      properties:
        coveredResources:
          $ref: groupSized
          items: {$ref: text}
          $where: {v1beta2: {x-kubernetes-list-type: atomic}}
        flavors:
          $ref: namedEntries
          items:
            required: [name, resources]
            properties:
              name: {$ref: dnsName}
              resources:
                $ref: namedEntries
                items:
                  required: [name, nominalQuota]
                  properties:
                    name: {$ref: text}
                    nominalQuota: {$ref: quantity}
                    borrowingLimit: {$ref: quantity}
                    lendingLimit: {$ref: quantity}
      x-kubernetes-validations:
      - rule: "self.flavors.all(x, size(x.resources) == size(self.coveredResources))"
        message: every flavor must list all of coveredResources and no more, with a quota of 0 for what it lacks

  flavorFungibility:
    default: {}
    properties:
      whenCanBorrow:
        type: string
        enum: [MayStopSearch, TryNextFlavor]
        default: MayStopSearch
        $where:
          v1beta1: {enum: [MayStopSearch, TryNextFlavor, Borrow]}
          "<0.15": {enum: [Borrow, TryNextFlavor], default: Borrow}
      whenCanPreempt:
        type: string
        enum: [MayStopSearch, TryNextFlavor]
        default: TryNextFlavor
        $where:
          v1beta1: {enum: [MayStopSearch, TryNextFlavor, Preempt]}
          "<0.15": {enum: [Preempt, TryNextFlavor]}
      preference: {type: string, enum: [BorrowingOverPreemption, PreemptionOverBorrowing]}
    x-kubernetes-validations:
    - rule: "!has(self.preference) || (self.whenCanBorrow == 'TryNextFlavor' && self.whenCanPreempt == 'TryNextFlavor')"
      message: a preference needs both whenCanBorrow and whenCanPreempt to be TryNextFlavor
    $where:
      "<0.15": {properties: {preference: null}, x-kubernetes-validations: null}

  preemption:
    default: {}
    properties:
      withinClusterQueue: {type: string, enum: [Never, LowerPriority, LowerOrNewerEqualPriority], default: Never}
      reclaimWithinCohort: {type: string, enum: [Never, LowerPriority, Any], default: Never}
      borrowWithinCohort:
        default: {}
        properties:
          policy: {type: string, enum: [Never, LowerPriority], default: Never}
          maxPriorityThreshold: {$ref: int32}
    x-kubernetes-validations:
    - rule: "!(self.reclaimWithinCohort == 'Never' && has(self.borrowWithinCohort) && self.borrowWithinCohort.policy != 'Never')"
      message: borrowWithinCohort needs a reclaimWithinCohort other than Never

  admissionChecksStrategy:
    properties:
      admissionChecks:
        items:
          required: [name]
          properties:
            name: {$ref: checkName}
            onFlavors:
              items: {$ref: dnsName}
              $where: {v1beta2: {maxItems: 64, x-kubernetes-list-type: set}}
        $where:
          v1beta2: {minItems: 1, maxItems: 64, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name]}
    $where: {v1beta2: {required: [admissionChecks]}}

  clusterQueueSpec:
    properties:
      resourceGroups: {$ref: resourceGroups}
      namespaceSelector: {$ref: labelSelector}
      queueingStrategy: {type: string, enum: [StrictFIFO, BestEffortFIFO], default: BestEffortFIFO}
      stopPolicy: {$ref: stopPolicy}
      flavorFungibility: {$ref: flavorFungibility}
      preemption: {$ref: preemption}
      fairSharing: {$ref: fairSharing}
      admissionChecksStrategy: {$ref: admissionChecksStrategy}
      admissionScope:
        required: [admissionMode]
        properties:
          admissionMode:
            type: string
            $where: {v1beta2: {enum: [UsageBasedAdmissionFairSharing, NoAdmissionFairSharing]}}
    $where:
      v1beta1:
        properties:
          cohort: {$ref: dnsName}
          admissionChecks: {items: {$ref: checkName}}
        x-kubernetes-validations:
        - rule: "!has(self.cohort) && has(self.resourceGroups) ? self.resourceGroups.all(rg, rg.flavors.all(f, f.resources.all(r, !has(r.borrowingLimit)))) : true"
          message: a queue with no cohort cannot have a borrowingLimit
      v1beta2:
        properties:
          cohortName: {$ref: dnsName}
        x-kubernetes-validations:
        - rule: "!has(self.cohortName) && has(self.resourceGroups) ? self.resourceGroups.all(rg, rg.flavors.all(f, f.resources.all(r, !has(r.borrowingLimit)))) : true"
          message: a queue with no cohort cannot have a borrowingLimit
      "v1beta2 >=0.18":
        properties:
          concurrentAdmissionPolicy:
            required: [migration]
            properties:
              migration:
                required: [mode]
                properties:
                  mode: {type: string, maxLength: 253, enum: [TryPreferredFlavors, RetainFirstAdmission]}
                  constraints:
                    properties:
                      lastAcceptableFlavorName: {$ref: dnsName}

  # Rules that stand in several places.
  eachOnce:
    rule: "size(self.filter(i, size(self.filter(j, j == i)) > 1)) == 0"
  labelledIfTopology:
    rule: "!has(self.topologyName) || self.nodeLabels.size() >= 1"
    message: a flavor with a topology needs at least one node label
  sameTopology:
    rule: "!has(oldSelf.topologyName) || (has(self.topologyName) && self.topologyName == oldSelf.topologyName)"
    message: a flavor's topology cannot be changed or removed
    fieldPath: .topologyName
  distinctLevels:
    $ref: eachOnce
    message: a level may stand only once
  hostLast:
    rule: "size(self.filter(i, i.nodeLabel == 'kubernetes.io/hostname')) == 0 || self[size(self) - 1].nodeLabel == 'kubernetes.io/hostname'"
    message: kubernetes.io/hostname can only be the last level
