# Every field of each spec is named, so a misspelt one is found. Those that are never rendered are left open.
otherFields: true
statusFields:
  Application:
  - conditions
  - controllerNamespace
  - health
  - history
  - observedAt
  - operationState
  - reconciledAt
  - resourceHealthSource
  - resources
  - sourceHydrator
  - sourceType
  - sourceTypes
  - summary
  - sync
  AppProject: [jwtTokensByRole]
kinds:
  Application:
    names: {plural: applications}
    versions: {v1alpha1: always}
    schema:
      required: [metadata, spec]
      properties:
        operation: {$ref: open}
        status: {$ref: open}
        spec:
          required: [destination, project]
          properties:
            project: {$ref: text}
            destination: {$ref: destination}
            source: {$ref: source}
            sources: {items: {$ref: source}}
            revisionHistoryLimit: {$ref: int64}
            sourceHydrator: {$ref: open}
            info: {$ref: openList}
            ignoreDifferences:
              items:
                required: [kind]
                properties:
                  group: {$ref: text}
                  kind: {$ref: text}
                  name: {$ref: text}
                  namespace: {$ref: text}
                  jsonPointers: {$ref: texts}
                  jqPathExpressions: {$ref: texts}
                  managedFieldsManagers: {$ref: texts}
            syncPolicy:
              properties:
                automated:
                  properties:
                    allowEmpty: {$ref: flag}
                    enabled: {$ref: flag}
                    prune: {$ref: flag}
                    selfHeal: {$ref: flag}
                syncOptions: {$ref: texts}
                managedNamespaceMetadata: {$ref: open}
                retry:
                  properties:
                    limit: {$ref: int64}
                    refresh: {$ref: flag}
                    backoff:
                      properties:
                        duration: {$ref: text}
                        factor: {$ref: int64}
                        maxDuration: {$ref: text}

  AppProject:
    names: {plural: appprojects}
    versions: {v1alpha1: always}
    schema:
      required: [metadata, spec]
      properties:
        status: {$ref: open}
        spec:
          properties:
            description: {type: string, maxLength: 255}
            sourceRepos: {$ref: texts}
            sourceNamespaces: {$ref: texts}
            destinations: {items: {$ref: destination}}
            clusterResourceWhitelist: {items: {$ref: namedKind}}
            clusterResourceBlacklist: {items: {$ref: namedKind}}
            namespaceResourceWhitelist: {items: {$ref: kind}}
            namespaceResourceBlacklist: {items: {$ref: kind}}
            permitOnlyProjectScopedClusters: {$ref: flag}
            sourceIntegrity: {$ref: open}
            orphanedResources: {$ref: open}
            destinationServiceAccounts: {$ref: openList}
            roles: {$ref: openList}
            signatureKeys: {$ref: openList}
            syncWindows: {$ref: openList}

  ApplicationSet:  # in part: a generator or templatePatch may fill in any of the template
    names: {plural: applicationsets}
    versions: {v1alpha1: always}
    subresources: {status: {}}
    schema:
      required: [metadata, spec]
      properties:
        spec:
          required: [generators, template]
          properties:
            generators: {$ref: openList}
            goTemplate: {$ref: flag}
            templatePatch: {$ref: text}
            syncPolicy: {properties: {preserveResourcesOnDeletion: {$ref: flag}}}
            template:
              required: [metadata, spec]
              properties:
                metadata: {$ref: open}
                spec:
                  required: [destination, project]
                  properties:
                    project: {$ref: text}
                    destination: {$ref: destination}
                    source: {$ref: source}
                    sources: {items: {$ref: source}}
                    syncPolicy:
                      properties:
                        automated: {properties: {prune: {$ref: flag}, selfHeal: {$ref: flag}}}
                        syncOptions: {$ref: texts}

parts:
  kind:
    required: [group, kind]
    properties:
      group: {$ref: text}
      kind: {$ref: text}
  namedKind: {$ref: kind, properties: {name: {$ref: text}}}
  destination:
    properties:
      name: {$ref: text}
      namespace: {$ref: text}
      server: {$ref: text}
  source:
    required: [repoURL]
    properties:
      repoURL: {$ref: text}
      targetRevision: {$ref: text}
      path: {$ref: text}
      tagPrefix: {$ref: text}
      chart: {$ref: text}
      name: {$ref: text}
      ref: {$ref: text}
      directory: {$ref: open}
      helm: {$ref: open}
      kustomize: {$ref: open}
      plugin: {$ref: open}
