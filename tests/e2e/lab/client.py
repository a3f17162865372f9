"""A small Kubernetes client. Every write is validated strictly; threads may share one client."""

import http.client
import json
import ssl
import threading
from urllib.parse import quote, urlencode


class Refused(AssertionError):
    """The server said no. `status` is its Status object."""

    def __init__(self, code, status):
        super().__init__(status.get("message"))
        self.code, self.status = code, status


def ref(api_version, kind, name, namespace=None):
    """Enough of an object to get, patch or delete it."""
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}


class Client:
    def __init__(self, port, authority, token):
        self.port, self.token = port, token
        self.tls = ssl.create_default_context(cafile=authority)
        self.local = threading.local()
        self.resources = {}

    def create(self, manifest, dry_run=False):
        return self._write("POST", self._collection(manifest), manifest, dry_run)

    def update(self, manifest, dry_run=False):
        """Replace an object, keeping the finalizers that controllers gave it."""
        while True:
            live = self.get(manifest)["metadata"]
            kept = {key: live[key] for key in ("resourceVersion", "finalizers") if key in live}
            body = manifest | {"metadata": kept | manifest["metadata"]}
            try:
                return self._write("PUT", self._path(manifest), body, dry_run)
            except Refused as refused:
                if refused.code != 409 or body["metadata"]["resourceVersion"] != live["resourceVersion"]:
                    raise

    def apply(self, manifest, dry_run=False, manager="tests"):
        """Server-side apply with conflicts forced, as Flux does it."""
        options = {"fieldManager": manager, "force": "true"}
        return self._write("PATCH", self._path(manifest), manifest, dry_run, "apply-patch+yaml", **options)

    def patch(self, manifest, changes, manager="tests", subresource=""):
        path = self._path(manifest) + (subresource and f"/{subresource}")
        return self._write("PATCH", path, changes, False, "merge-patch+json", fieldManager=manager)

    def refusal(self, write, manifest):
        """The server's message against a dry run of `create`, `update` or `apply`; None if it accepts."""
        try:
            write(manifest, dry_run=True)
        except Refused as refused:
            return str(refused)
        return None

    def get(self, manifest):
        return self.request("GET", self._path(manifest))

    def exists(self, manifest):
        try:
            return bool(self.get(manifest))
        except Refused as refused:
            if refused.code != 404:
                raise
            return False

    def list(self, api_version, kind):
        """The objects of a kind, in every namespace."""
        plural = self._resource(api_version, kind)["name"]
        items = self.request("GET", f"{_root(api_version)}/{plural}")["items"]
        return [{"apiVersion": api_version, "kind": kind} | item for item in items]

    def delete(self, manifest):
        return self.request("DELETE", self._path(manifest) + "?propagationPolicy=Background")

    def request(self, method, path, body=None, media="json"):
        if not hasattr(self.local, "connection"):
            self.local.connection = http.client.HTTPSConnection(
                "127.0.0.1", self.port, context=self.tls, timeout=90
            )
        connection = self.local.connection
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": f"application/{media}"}
        try:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            text = response.read().decode()
        except OSError:
            connection.close()  # the next request reconnects
            raise
        is_json = response.getheader("Content-Type") == "application/json"
        answer = json.loads(text) if is_json else {"message": text}
        if response.status >= 300:
            raise Refused(response.status, answer)
        return answer

    def _write(self, method, path, body, dry_run, media="json", **options):
        options |= {"fieldValidation": "Strict"} | ({"dryRun": "All"} if dry_run else {})
        return self.request(method, f"{path}?{urlencode(options)}", body, media)

    def _path(self, manifest):
        return f"{self._collection(manifest)}/{quote(manifest['metadata']['name'], safe='')}"

    def _collection(self, manifest):
        resource = self._resource(manifest["apiVersion"], manifest["kind"])
        scope = ""
        if resource["namespaced"]:
            namespace = manifest.get("metadata", {}).get("namespace") or "default"
            scope = f"/namespaces/{quote(str(namespace), safe='')}"
        return f"{_root(manifest['apiVersion'])}{scope}/{resource['name']}"

    def _resource(self, api_version, kind):
        if (api_version, kind) not in self.resources:
            for resource in self.request("GET", _root(api_version))["resources"]:
                if "/" not in resource["name"]:
                    self.resources[api_version, resource["kind"]] = resource
        if (api_version, kind) not in self.resources:
            raise Refused(404, {"message": f"{api_version} has no kind {kind}"})
        return self.resources[api_version, kind]


def _root(api_version):
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
