"""What a team may write in its file. `render/team_namespaces.py` adds what only the output can tell."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, structs

from apportion.cluster.schedulers import scheduler_named
from apportion.kube.fields import FieldPath, Json, dig
from apportion.kube.findings import Finding, Origin, suggest
from apportion.kube.words import listing
from apportion.spec import model, rules
from apportion.spec.merging import Layer, deepest, map_at
from apportion.spec.quota.holders import BudgetTree, HolderKey
from apportion.spec.team_files import TeamFile, TeamFolder
from apportion.spec.values import KEY

LIMITS = ("borrow", "lend", "atLeast")  # the keys of a quota that `quota` does not grant
_ALWAYS = ("owner", "environments")
_NEVER = ("cohort", "patch")  # either would let a team leave its budget
_QUEUE_KEYS = frozenset(field.encode_name for field in structs.fields(model.Queue))
GRANTABLE = _QUEUE_KEYS.union(LIMITS, _ALWAYS).difference(_NEVER)
_TOP_LEVEL_KEYS = frozenset(field.encode_name for field in structs.fields(model.Spec))
_REFUSED: Any = object()  # stands for a quota of which nothing is left


def read_rights(written: Any, origin: Origin, findings: list[Finding]) -> frozenset[str]:
    """The keys that `teams.may` grants. A value of the wrong type is reported when the spec is typed."""
    if not isinstance(written, list) or not all(isinstance(key, str) for key in written):
        return frozenset(model.DEFAULT_RIGHTS)
    for index, key in enumerate(written):
        if key in _NEVER:
            message, hint = f"with `{key}`, a team could leave its budget", "set it under `queues.NAME`"
        elif key not in GRANTABLE:
            message = f"a queue has no key {key}"
            hint = suggest(key, GRANTABLE, f"use {listing(sorted(GRANTABLE), 'or', most=30)}")
        else:
            continue
        findings.append(rules.BAD_VALUE.at(origin.locate((index,)), message, hint))
    return GRANTABLE.intersection(written)


def vet(folder: TeamFolder, may: frozenset[str]) -> TeamFolder:
    """The teams without the keys that they may not set. Each such key is a finding, in any environment."""
    if may not in folder.vetted:
        vetted = folder.vetted[may] = TeamFolder({}, list(folder.findings), folder.complete)
        for name, team in folder.teams.items():
            vetting = _Vetting(team, may, vetted.findings)
            entries = {key: part and vetting.allowed(part) for key, part in team.environments.items()}
            vetted.teams[name] = structs.replace(team, body=vetting.allowed(team.body), environments=entries)
    return folder.vetted[may]


def namespaces_in(queue: Json) -> Iterator[tuple[FieldPath, str]]:
    """Each namespace that the body of a queue names, with its key. The values may have any type."""
    for key in ("namespaces", "localQueues"):
        items = queue.get(key)
        for index, item in enumerate(items if isinstance(items, list) else ()):
            name = item.get("name") if isinstance(item, dict) else item
            if name is not None and not isinstance(name, dict | list):
                yield (key, index), str(name).partition("/")[0]


class _Vetting:
    """Takes out of one team's file what the team may not set, and reports it."""

    def __init__(self, team: TeamFile, may: frozenset[str], findings: list[Finding]) -> None:
        self.team, self.may, self.findings = team, may, findings

    def allowed(self, part: Layer) -> Layer:
        data = {}
        for key, value in part.data.items():
            if key == "quota" and isinstance(value, dict):
                quotas = {pool: self._quota(part, pool, quota) for pool, quota in value.items()}
                data[key] = {pool: quota for pool, quota in quotas.items() if quota is not _REFUSED}
            elif key == "owner" or (key in self.may and key in _QUEUE_KEYS):
                data[key] = value
            else:
                self._refuse_key(part, (key, KEY), key)
        name = self.team.name
        for path, namespace in list(namespaces_in(data)):
            if namespace != name and not namespace.startswith(f"{name}-"):
                message = f"namespace {namespace} is not team {name}'s to use"
                hint = f"use {name} or {name}-SOMETHING, or ask for it under `queues.{name}.{path[0]}`"
                self._report(part, path, message, hint)
                data.pop(str(path[0]), None)
        return Layer(part.origin, data, part.short)

    def _quota(self, part: Layer, pool: str, quota: Json | None) -> Any:
        """What the team may set of its quota on a pool. To add or remove a pool takes the right `quota`."""
        if not quota and "quota" not in self.may:
            self._refuse_key(part, ("quota", pool, KEY), "quota")
            return _REFUSED
        if not quota:
            return quota
        allowed = {}
        for key, amount in quota.items():
            right = "quota" if key == "nominal" else key
            if right in self.may and (key == "nominal" or key in LIMITS):
                allowed[key] = amount
            else:
                self._refuse_key(part, ("quota", pool, key, KEY), right)
        return allowed or _REFUSED

    def _refuse_key(self, part: Layer, path: FieldPath, key: str) -> None:
        allowed = sorted(self.may.union(_ALWAYS))
        hint = f"remove it: this file is the body of one queue, and may set {listing(allowed, most=30)}"
        if key in GRANTABLE and key not in allowed:
            hint = f"remove it, or ask for it under `queues.{self.team.name}`, or for `{key}` in `teams.may`"
        elif key not in _QUEUE_KEYS and key not in allowed and key not in _TOP_LEVEL_KEYS:
            hint = suggest(key, [*allowed, "nominal"], hint)
        self._report(part, path, f"team {self.team.name} may not set `{key}` here", hint)

    def _report(self, part: Layer, path: FieldPath, message: str, hint: str) -> None:
        about = (self.team.name, *map(str, part.origin.prefix + path))
        self.findings.append(rules.TEAM_OVERSTEPS.at(part.locate(path), message, hint, about=about))


def keep_limits(queue: Json, defaults: Json, may: frozenset[str]) -> None:
    """Put back the limits from `defaults` that a team lost by removing a pool and then adding it again."""
    for pool in map_at(defaults, "quota"):
        quota = dig(queue, "quota", pool)
        for key in LIMITS:
            limit = dig(defaults, "quota", pool, key)
            if limit is not None and key not in may and isinstance(quota, dict):
                quota[key] = limit


class TeamPools(Struct):
    """The pools on which a team's file or its defaults give it quota."""

    names: list[str]
    parts: list[Layer]  # those files and defaults, weakest first


def check_team_pools(team_pools: dict[str, TeamPools], tree: BudgetTree) -> Iterator[Finding]:
    """A team's quota needs a budget above it, or the team could take from anybody on that pool."""
    spec = tree.spec
    if not scheduler_named(spec.scheduler).uses_kueue:
        return  # it has no quota at all, and says so itself
    for name, pools in team_pools.items():
        key = HolderKey(name, "queues")
        for pool in pools.names:
            is_here = pool in spec.pools and spec.pools[pool].state != "absent"
            if is_here and tree.above(key, pool) is None:
                cohort = spec.queues[name].cohort or "COHORT"
                yield rules.TEAM_OVERSTEPS.at(
                    deepest(pools.parts, ("quota", pool)).locate(("quota", pool, KEY)),
                    f"team {name} has quota on pool {pool}, where no cohort above it has a budget",
                    f"remove it, or ask for a budget such as `cohorts.{cohort}.budget.{pool}: 10%`",
                    about=(name, pool),
                )
