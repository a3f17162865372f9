# What every cluster of the fleet shares.
version: 1
versions: {kubernetes: "1.34", kueue: "0.19"}
sync: {tool: argocd, repo: "https://git.example.com/platform/fleet.git"}

priorities:
  production: {value: 1000, description: Serves customers or blocks a release}
  research: {value: 500, description: Someone is waiting for the result}
  batch: {value: 100, description: Runs when there is room}

policies:
  spot-is-tainted:
    kind: NodePool
    rule: object.spec.?computeClass.orValue('') != 'spot' || has(object.spec.nodeTaints)
    message: a spot pool needs a taint, so that only jobs which can be interrupted land there
