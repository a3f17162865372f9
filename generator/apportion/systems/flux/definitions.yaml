# Every field of each spec is named, so a misspelt one is found. Those that are never rendered are left open.
# HelmRelease and the sources other than GitRepository are defined in part.
otherVersions: true  # Flux also serves beta versions of these kinds
statusFields:
  Kustomization:
  - conditions
  - history
  - inventory
  - lastAppliedOriginRevision
  - lastAppliedRevision
  - lastAttemptedRevision
  - lastHandledReconcileAt
  - observedGeneration
  GitRepository:
  - artifact
  - conditions
  - includedArtifacts
  - lastHandledReconcileAt
  - observedGeneration
  - observedIgnore
  - observedInclude
  - observedRecurseSubmodules
  - observedSparseCheckout
  - sourceVerificationMode
kinds:
  GitRepository:
    names: {plural: gitrepositories}
    versions: {v1: always}
    subresources: {status: {}}
    schema:
      properties:
        spec:
          required: [interval, url]
          properties:
            url: {type: string, pattern: '^(http|https|ssh)://.*$'}
            interval: {$ref: span}
            timeout: {type: string, default: 60s, pattern: '^([0-9]+(\.[0-9]+)?(ms|s|m))+$'}
            ref:
              properties:
                branch: {$ref: text}
                commit: {$ref: text}
                name: {$ref: text}
                semver: {$ref: text}
                tag: {$ref: text}
            secretRef: {$ref: named}
            proxySecretRef: {$ref: named}
            ignore: {$ref: text}
            sparseCheckout: {$ref: texts}
            suspend: {$ref: flag}
            recurseSubmodules: {$ref: flag}
            provider: {type: string, enum: [generic, azure, github]}
            serviceAccountName: {$ref: text}
            include: {$ref: openList}
            verify: {$ref: open}
          x-kubernetes-validations:
          - rule: "!has(self.serviceAccountName) || (has(self.provider) && self.provider == 'azure')"
            message: a serviceAccountName needs the provider azure
          $where:
            "<2.6": {properties: {sparseCheckout: null}}
            "<2.7": {properties: {serviceAccountName: null}, x-kubernetes-validations: null}
            ">=2.9":
              properties: {provider: {enum: [generic, aws, azure, github]}}
              x-kubernetes-validations:
              - rule: "!has(self.serviceAccountName) || (has(self.provider) && (self.provider == 'azure' || self.provider == 'aws'))"
                message: a serviceAccountName needs the provider azure or aws
            # Flux 2.10's own definitions were not available, so it may have other providers.
            ">=2.10": {properties: {provider: {enum: null}}, x-kubernetes-validations: null}

  Kustomization:
    names: {plural: kustomizations}
    versions: {v1: always}
    subresources: {status: {}}
    schema:
      properties:
        spec:
          required: [interval, prune, sourceRef]
          properties:
            sourceRef:
              required: [kind, name]
              properties:
                apiVersion: {$ref: text}
                kind: {type: string, enum: [OCIRepository, GitRepository, Bucket, ExternalArtifact]}
                name: {$ref: text}
                namespace: {$ref: text}
            path: {$ref: text}
            interval: {$ref: span}
            retryInterval: {$ref: span}
            timeout: {$ref: span}
            prune: {$ref: flag}
            force: {$ref: flag, default: false}
            suspend: {$ref: flag}
            wait: {$ref: flag}
            serviceAccountName: {$ref: text}
            targetNamespace: {type: string, minLength: 1, maxLength: 63}
            deletionPolicy: {type: string, enum: [MirrorPrune, Delete, WaitForTermination, Orphan]}
            healthCheckExprs:
              items:
                required: [apiVersion, current, kind]
                properties:
                  apiVersion: {$ref: text}
                  kind: {$ref: text}
                  current: {$ref: text}
                  failed: {$ref: text}
                  inProgress: {$ref: text}
            components: {$ref: texts}
            ignoreMissingComponents: {$ref: flag}
            namePrefix: {$ref: anything}
            nameSuffix: {$ref: anything}
            commonMetadata: {$ref: open}
            decryption: {$ref: open}
            kubeConfig: {$ref: open}
            postBuild: {$ref: open}
            dependsOn: {$ref: openList}
            healthChecks: {$ref: openList}
            images: {$ref: openList}
            patches: {$ref: openList}
          $where:
            "<2.6": {properties: {deletionPolicy: {enum: [MirrorPrune, Delete, Orphan]}}}
            "<2.7":
              properties:
                ignoreMissingComponents: null
                sourceRef: {properties: {kind: {enum: [OCIRepository, GitRepository, Bucket]}}}
            ">=2.9":
              properties:
                buildMetadata: {items: {type: string, enum: [originAnnotations, transformerAnnotations]}}
                healthCheckExprs: {items: {required: [apiVersion, current]}}
                ignore:
                  items:
                    required: [paths]
                    properties:
                      paths: {$ref: texts}
                      target: {$ref: open}

  HelmRelease:
    names: {plural: helmreleases}
    versions: {v2beta1: "<2.7", v2beta2: "<2.8", v2: always}
    subresources: {status: {}}
    schema:
      properties:
        spec:
          required: [interval]
          properties:
            interval: {$ref: span}
            timeout: {$ref: span}
            suspend: {$ref: flag}
            releaseName: {$ref: text}
            targetNamespace: {$ref: text}
            chartRef: {$ref: sourceRef}
            chart:
              required: [spec]
              properties:
                spec: {$ref: chart}
            dependsOn: {items: {$ref: named, properties: {namespace: {$ref: text}}}}
            install: {properties: {crds: {$ref: text}, createNamespace: {$ref: flag}}}
            upgrade: {properties: {crds: {$ref: text}}}
            values: {$ref: anything}
            valuesFrom:
              items:
                required: [kind, name]
                properties: {kind: {$ref: text}, name: {$ref: text}, valuesKey: {$ref: text}}
          x-kubernetes-validations:
          - rule: (has(self.chart) && !has(self.chartRef)) || (!has(self.chart) && has(self.chartRef))
            message: give exactly one of chart and chartRef

  HelmRepository:
    names: {plural: helmrepositories}
    versions: {v1beta1: "<2.7", v1beta2: "<2.8", v1: always}
    subresources: {status: {}}
    schema:
      properties:
        spec: {$ref: source, required: [url], properties: {url: {$ref: text}, type: {$ref: text}}}

  HelmChart:
    names: {plural: helmcharts}
    versions: {v1beta1: "<2.7", v1beta2: "<2.8", v1: always}
    subresources: {status: {}}
    schema:
      properties:
        spec: {$ref: chart, required: [chart, interval, sourceRef]}

  OCIRepository:
    names: {plural: ocirepositories}
    versions: {v1beta2: "<2.8", v1: ">=2.6"}
    subresources: {status: {}}
    schema:
      properties:
        spec:
          $ref: source
          required: [interval, url]
          properties:
            url: {type: string, pattern: '^oci://.*$'}
            ref: {properties: {digest: {$ref: text}, semver: {$ref: text}, tag: {$ref: text}}}

  Bucket:
    names: {plural: buckets}
    versions: {v1beta1: "<2.7", v1beta2: "<2.8", v1: always}
    subresources: {status: {}}
    schema:
      properties:
        spec:
          $ref: source
          required: [bucketName, endpoint, interval]
          properties: {bucketName: {$ref: text}, endpoint: {$ref: text}}

  ExternalArtifact:
    names: {plural: externalartifacts}
    versions: {v1: always}
    subresources: {status: {}}
    schema:
      properties:
        spec: {properties: {sourceRef: {$ref: sourceRef}}}

parts:
  sourceRef:
    required: [kind, name]
    properties: {kind: {$ref: text}, name: {$ref: text}}
  source:
    properties: {interval: {$ref: span}, suspend: {$ref: flag}, secretRef: {$ref: named}}
  chart:
    required: [chart, sourceRef]
    properties:
      chart: {$ref: text}
      version: {$ref: text}
      interval: {$ref: span}
      sourceRef: {$ref: sourceRef}
  span: {type: string, pattern: '^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$'}
  named:
    required: [name]
    properties:
      name: {$ref: text}
