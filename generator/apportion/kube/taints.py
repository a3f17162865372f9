"""Taints and tolerations, in the shape that Kubernetes gives them."""

from collections.abc import Iterable

from apportion.kube.fields import Json

EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


def parse_taint(text: str) -> Json:
    """Read `key[=value]:Effect`, as kubectl takes it. Raises ValueError."""
    pair, colon, effect = (part.strip() for part in text.rpartition(":"))
    key, _, value = (part.strip() for part in pair.partition("="))
    if not colon or not key:
        raise ValueError(f"{text!r} is not a taint")
    if effect not in EFFECTS:
        raise ValueError(f"{effect!r} is not a taint effect")
    return {"key": key, "value": value, "effect": effect} if value else {"key": key, "effect": effect}


def spell_taint(taint: Json) -> str:
    value = f"={taint['value']}" if taint.get("value") else ""
    return f"{taint['key']}{value}:{taint.get('effect', '')}"


def toleration_for(taint: Json) -> Json:
    """The narrowest toleration of a taint."""
    if taint.get("value"):
        return {"key": taint["key"], "operator": "Equal", "value": taint["value"], "effect": taint["effect"]}
    return {"key": taint["key"], "operator": "Exists", "effect": taint["effect"]}


def tolerates(toleration: Json, taint: Json) -> bool:
    if toleration.get("effect") and toleration["effect"] != taint.get("effect"):
        return False
    if toleration.get("key") and toleration["key"] != taint["key"]:
        return False
    return toleration.get("operator") == "Exists" or (toleration.get("value") or "") == (
        taint.get("value") or ""
    )


def repelling(taints: Iterable[Json], tolerations: list[Json]) -> list[Json]:
    """The taints that keep a pod with these tolerations off a node."""
    return [
        taint
        for taint in taints
        if taint.get("effect") != "PreferNoSchedule"
        and not any(tolerates(toleration, taint) for toleration in tolerations)
    ]


def distinct(tolerations: Iterable[Json]) -> list[Json]:
    """Each once, in order."""
    return list({repr(toleration): toleration for toleration in tolerations}.values())
