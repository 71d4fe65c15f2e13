"""The API server, asked directly: quicker than kubectl, and with none of the product in between."""

import base64
import json
import ssl

import urllib3
import yaml

from tests.support.clusters import eventually, unique_name


class Api:
    """A Secret's data is read as `stringData`, so that it can be compared with what was written."""

    def __init__(self, kubeconfig):
        document = yaml.safe_load(kubeconfig.read_text())
        cluster, user = document["clusters"][0]["cluster"], document["users"][0]["user"]
        trust = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        self._pool = urllib3.connection_from_url(cluster["server"], ssl_context=trust)
        self._headers = {"Authorization": f"Bearer {user['token']}", "Content-Type": "application/json"}

    def close(self):
        self._pool.close()

    def new_namespace(self):
        name = unique_name()
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        return name

    def list(self, api_version, kind, namespace):
        """By name, without the ConfigMap that every namespace gets."""
        found = self._request("GET", _collection(api_version, kind, namespace))["items"]
        typed = (_readable({"apiVersion": api_version, "kind": kind, **each}) for each in found)
        return {each["metadata"]["name"]: each for each in typed if each["metadata"]["name"] != "kube-root-ca.crt"}

    def resources(self):
        """The group, the preferred version and the description of every resource that is served."""
        groups = (
            (each["name"], each["preferredVersion"]["version"]) for each in self._request("GET", "/apis")["groups"]
        )
        for group, version in [("", "v1"), *groups]:
            # An aggregated API has no server in a sandbox, and another test's definition may have gone by now.
            served = self._request("GET", _root(group, version), unless=(404, 503)) or {"resources": ()}
            yield from ((group, version, each) for each in served["resources"] if "/" not in each["name"])

    def list_resource(self, group, version, resource, namespace=None):
        """As the server gives them, in one namespace or in all."""
        scope = f"/namespaces/{namespace}" if namespace and resource["namespaced"] else ""
        return self._request("GET", f"{_root(group, version)}{scope}/{resource['name']}")["items"]

    def create(self, api_object, *, dry_run=False):
        path = _collection_of(api_object) + ("?dryRun=All" if dry_run else "")
        return _readable(self._request("POST", path, api_object))

    def edit(self, api_object, change, manager):
        """Read, call `change` on the result, and write back, as `kubectl edit` does."""

        def attempt():
            current = _readable(self._request("GET", _path_of(api_object)))
            change(current)
            return self._request("PUT", f"{_path_of(api_object)}?fieldManager={manager}", current, unless=(409,))

        eventually(attempt)

    def delete(self, api_object):
        self._request("DELETE", _path_of(api_object))
        eventually(lambda: not self._request("GET", _path_of(api_object), unless=(404,)))

    def _request(self, method, path, body=None, unless=()):
        reply = self._pool.request(method, path, body=body and json.dumps(body), headers=self._headers)
        if reply.status in unless:
            return None
        assert reply.status < 300, f"{method} {path}: {reply.data.decode()}"
        return reply.json()


def _root(group, version):
    return f"/apis/{group}/{version}" if group else f"/api/{version}"


def _collection(api_version, kind, namespace):
    root = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    return f"{root}/namespaces/{namespace}/{_plural(kind)}" if namespace else f"{root}/{_plural(kind)}"


def _plural(kind):
    name = kind.lower()
    if name.endswith("s"):
        return f"{name}es" if name.endswith("ss") else name
    return f"{name[:-1]}ies" if name.endswith("y") else f"{name}s"


def _collection_of(api_object):
    return _collection(api_object["apiVersion"], api_object["kind"], api_object["metadata"].get("namespace"))


def _path_of(api_object):
    return f"{_collection_of(api_object)}/{api_object['metadata']['name']}"


def _readable(api_object):
    if api_object["kind"] == "Secret" and (data := api_object.pop("data", None)):
        api_object["stringData"] = {key: base64.b64decode(text).decode("latin-1") for key, text in data.items()}
    return api_object
