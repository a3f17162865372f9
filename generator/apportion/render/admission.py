"""ValidatingAdmissionPolicies that close two holes in Kueue: any priority, and no queue at all."""

import json

from apportion.render import kueue
from apportion.render.builder import Builder
from apportion.render.origin import Fields
from apportion.spec import rules

# What Kueue can manage, by API group.
_JOBS = {
    "": ["pods"],
    "batch": ["jobs", "cronjobs"],
    "jobset.x-k8s.io": ["jobsets"],
    "kubeflow.org": ["jaxjobs", "mpijobs", "paddlejobs", "pytorchjobs", "tfjobs", "xgboostjobs"],
    "trainer.kubeflow.org": ["trainjobs"],
    "ray.io": ["rayclusters", "rayjobs"],
    "workload.codeflare.dev": ["appwrappers"],
}
_SERVICES = {"apps": ["deployments", "statefulsets"], "leaderworkerset.x-k8s.io": ["leaderworkersets"]}
# What one of these makes was judged when that was created.
_JUDGED = [
    "replicasets",
    *(name for names in (_JOBS | _SERVICES).values() for name in names if name != "pods"),
]


def render(builder: Builder) -> None:
    for name, queue in builder.spec.queues.items():
        policies = {"priorities": queue.priorities is not None, "requireQueue": queue.require_queue}
        for key in (key for key, wanted in policies.items() if wanted):
            entrances = sorted(kueue.local_queues(builder, name, queue))
            if not entrances:
                hint = "give the queue `namespaces` or `localQueues`"
                builder.report(
                    rules.CONFLICT, ("queues", name, key), "there is no namespace to enforce it in", hint
                )
                continue
            stem = "priorities" if key == "priorities" else "require-queue"
            variables = {
                "name": f"{name}-{stem}",
                "queue": name,
                "resources": _JOBS | _SERVICES if key == "priorities" else _JOBS,
                "selector": kueue.named_namespaces(sorted({namespace for namespace, _ in entrances})),
                "local_queues": sorted({local for _, local in entrances}),
                "priorities": queue.priorities,
                # A JSON list of strings is a CEL list too.
                "cel_entrances": json.dumps(
                    ["/".join(entrance) for entrance in entrances], ensure_ascii=False
                ),
                "cel_judged": json.dumps(_JUDGED),
                "cel_priorities": json.dumps(queue.priorities, ensure_ascii=False),
            }
            fields: Fields = {("apiVersion",): (key,), ("spec",): (key,)}
            for template in (stem, "binding"):
                builder.add(f"admission/{template}.yaml.j2", ("queues", name), fields, variables)
