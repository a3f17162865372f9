"""Adoption as docs/adopt.md describes it, on a running cluster."""

import json

from e2e.lab.cluster import load, with_namespaces

KINDS = "resourceflavors,clusterqueues,localqueues,admissionchecks,provisioningrequestconfigs"


def test_applying_an_imported_dump_changes_no_object(cluster, shared, repo):
    def kubectl(*arguments):
        return cluster.run("kubectl", *arguments).stdout

    def specs():
        items = json.loads(kubectl("get", KINDS, "--all-namespaces", "--output=json"))["items"]
        return {item["metadata"]["uid"]: item.get("spec") for item in items}

    cluster.install(with_namespaces(load(*(shared / "cases/real/gke-batch-refarch").glob("*.yaml"))))
    repo.write(
        "live.yaml", kubectl("get", KINDS, "--all-namespaces", "--output=yaml", "--show-managed-fields")
    )
    before = specs()
    assert before
    assert (result := repo.run("import", "prod", "live.yaml")).code == 0, result
    assert (result := repo.run("render")).code == 0, result
    kubectl("apply", "--server-side", "--force-conflicts", "--kustomize", repo.root / "out/prod/manifests")
    assert specs() == before
