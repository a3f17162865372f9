from checks import parts as p

SPREAD = "WorkloadSpread/team/chat"
ADAPTIVE = {"type": "Adaptive", "adaptive": {"rescheduleCriticalSeconds": 30}}
NODES = [p.node("a", "a"), p.node("b", "b")]


def subset(pool, cap=None, **fields):
    term = {"matchExpressions": [{"key": p.POOL, "operator": "In", "values": [pool]}]}
    return {"name": pool, "requiredNodeSelectorTerm": term, **fields} | (
        {} if cap is None else {"maxReplicas": cap}
    )


def spread(*subsets, name="chat", **spec):
    spec |= {
        "targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "chat"},
        "subsets": list(subsets),
    }
    return p.thing("apps.kruise.io/v1alpha1", "WorkloadSpread", name, "team", spec=spec)


def chat(replicas=6, surge=0, name="chat", **pod):
    strategy = {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": 1}}
    return p.workload("Deployment", name, "team", p.pod(**pod), replicas=replicas, strategy=strategy)


def test_a_sound_spread(judge):
    judge([*NODES, chat(), spread(subset("a", 4), subset("b"))])


def test_subsets_without_nodes(judge):
    lost = f"subset-without-nodes {SPREAD}"
    judge([*NODES, chat(), spread(subset("a", 4), subset("c"))], f"warning {lost}: c selects no node")
    tainted = p.node("a", "a", taints=[p.TAINT])
    judge([tainted, chat(), spread(subset("a"))], f"error {lost}: dedicated=ml")
    judge([tainted, chat(), spread(subset("a", tolerations=[p.TOLERATION]))])
    judge([chat(nodeSelector={p.POOL: "a"}), spread(subset("b"))], f"error {lost}: own selector")


def test_subsets_that_are_never_reached(judge):
    unreached = f"subset-unreached {SPREAD}"
    judge([chat(), spread(subset("a"), subset("b"))], f"warning {unreached}: none for b")
    judge([chat(), spread(subset("a"), subset("b"), scheduleStrategy=ADAPTIVE)])
    thirds = spread(subset("a", "33%"), subset("b", "33%"), subset("c", "34%"))
    judge([chat(4), thirds], f"warning {unreached}: 2, 2, 0")
    judge([chat(10), thirds])
    judge([chat(3), spread(subset("a", 4), subset("b"))], f"note {unreached}: 3, 0")


def test_caps_that_leak_pods(judge):
    capped, leaks = spread(subset("a", 4), subset("b", 2)), f"warning spread-leaks-pods {SPREAD}"
    judge([chat(6), capped])
    judge([chat(7), capped], f"{leaks}: have 7")
    judge([chat(6, "25%"), capped], f"{leaks}: reach 8")
    judge([capped], f"{leaks}: have 9", replicas={"team/chat": 9})
    scaling = {"scaleTargetRef": capped["spec"]["targetRef"], "maxReplicas": 20}
    scaler = p.thing("autoscaling/v2", "HorizontalPodAutoscaler", "chat", "team", spec=scaling)
    judge([chat(6), capped, scaler], f"{leaks}: have 20")


def test_targets(judge):
    twice = [chat(), spread(subset("a")), spread(subset("b"), name="more")]
    judge(twice, "error spread-conflict WorkloadSpread/team/more: already")
    judge([chat(name="chats"), spread(subset("a"))], f"warning missing-reference {SPREAD}: Deployment chat")
    judge([spread(subset("a"))], f"note unchecked-reference {SPREAD}: Deployment chat")


def test_a_subset_on_gpus_that_are_promised(judge):
    promised, everything = (
        f"warning subset-on-promised-pool {SPREAD}",
        p.queue("team", p.group(gpu=p.quota(16))),
    )
    (finding,) = judge(p.cluster(everything, spread(subset("gpu"))), f"{promised}: all 16")
    assert "setAside" in finding["hint"]
    judge(p.cluster(chat(8), spread(subset("gpu"))))
    judge(p.cluster(chat(9), spread(subset("gpu"))), f"{promised}: needs 9")
    judge(p.cluster(everything, chat(requests={"cpu": "1"}), spread(subset("gpu"))))


def test_settings_that_do_not_act_as_they_read(judge, validate):
    setting = f"spread-setting {SPREAD}"
    assert "spread-setting" in validate([spread(subset("a", "5"), subset("b"))]).rules("error")
    judge([spread(subset("a"), scheduleStrategy={"type": "Adaptive"})], f"warning {setting}: as Fixed")
    judge([spread(subset("a"), targetFilter={})], f"error {setting}: matches no pod")
    other = {"selector": {"matchLabels": {"app": "other"}}}
    judge([chat(), spread(subset("a"), targetFilter=other)], f"warning {setting}: does not match")


def test_a_patch_is_tried_on_the_workload(judge):
    patch = {"spec": {"containers": [{"name": "mian", "env": [{"name": "A", "value": "b"}]}]}}
    judge([chat(), spread(subset("a", patch=patch))], f"error webhook-rule {SPREAD}: image")


def test_a_cap_above_what_the_nodes_hold(judge):
    subsets = subset("a", 12), subset("b")
    judge([*NODES, chat(14), spread(*subsets)], f"warning subset-without-nodes {SPREAD}: needs 12")
    judge([*NODES, chat(14), spread(*subsets, scheduleStrategy=ADAPTIVE)])
    judge([*NODES, chat(14), spread(subset("a", 8), subset("b"))])
