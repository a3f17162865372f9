"""The objects of a cluster by kind and name, as the API server would hold them."""

from collections.abc import Collection, Iterable

from apportion.gate.verdict import Verdict
from apportion.kube.kinds import Kind
from apportion.kube.manifest import Manifest

Key = tuple[str, str]  # namespace and name


class Objects:
    """Of two objects with one identity, the later wins, as it does when both are applied."""

    def __init__(self, verdicts: Iterable[Verdict]) -> None:
        self.by_kind: dict[tuple[str, str], dict[Key, Verdict]] = {}
        self._names: dict[Kind, dict[str, list[str]]] = {}
        for verdict in verdicts:
            stored = verdict.stored
            self.by_kind.setdefault(stored.type, {})[stored.namespace, stored.name] = verdict

    def verdicts(self, kind: Kind) -> Collection[Verdict]:
        """The gate's verdict on every object of a kind, valid or not."""
        return self.by_kind.get(kind, {}).values()

    def typed(self, kind: Kind) -> list[Manifest]:
        """The objects that passed their schema, so that the types of their fields can be trusted."""
        return [verdict.stored for verdict in self.verdicts(kind) if verdict.typed]

    def find(self, kind: Kind, name: str, namespace: str = "") -> Verdict | None:
        """The gate's verdict on one object, valid or not."""
        return self.by_kind.get(kind, {}).get((namespace, name))

    def get(self, kind: Kind, name: str, namespace: str = "") -> Manifest | None:
        """The object, if it is there and passed its schema."""
        verdict = self.find(kind, name, namespace)
        return verdict.stored if verdict and verdict.typed else None

    def names(self, kind: Kind, namespace: str = "") -> list[str]:
        """The names of the objects of a kind in one namespace."""
        if kind not in self._names:
            index = self._names[kind] = {}
            for own_namespace, name in self.by_kind.get(kind, ()):
                index.setdefault(own_namespace, []).append(name)
        return self._names[kind].get(namespace, [])
