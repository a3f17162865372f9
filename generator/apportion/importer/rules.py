"""What `apportion import` has to say."""

from apportion.kube.findings import Rule

ALREADY_EXISTS = Rule(
    "already-exists", "error", "An import never overwrites a file. Choose another name, or remove the file."
)
LEFT_OUT = Rule(
    "left-out",
    "note",
    "Part of the input is not in the imported spec: a Secret, what a controller made, Armada's other "
    "settings, or a node that takes no work. It is a warning where something else must now keep it.",
)
POOL_NOT_SELECTABLE = Rule(
    "pool-not-selectable",
    "warning",
    "No label tells a discovered pool's nodes from other nodes, so jobs admitted on it could land on those.",
)
NOT_REPRODUCED = Rule(
    "not-reproduced",
    "error",
    "No spec was found that renders the imported objects unchanged, so nothing was written. A template of "
    "the repository's own can cause this.",
)
