"""Putting what the earlier releases wrote into each backend, and reading it back without the code under test.

Each file in `frozen/` is a state as release 19a86a1 left it. It applied a ConfigMap, a Secret with a `random_password`
and a `terraform_data`, and was killed in the next apply, which had updated the ConfigMap and was waiting for a claim.
The `merge-*` files are folders in which that release and OpenTofu took turns.
"""

import base64
import gzip
import json
from contextlib import closing
from pathlib import Path

import urllib3

from hclk8s.base.structs import replace
from hclk8s.config.loader import load_configuration
from hclk8s.state.backends.place import ANY_VERSION
from hclk8s.state.places.choosing import open_backend, open_store
from tests.support.backends import Place

FROZEN = Path(__file__).with_name("frozen")
CONFIG_MAP, SECRET = "kubernetes_config_map_v1.updated", "kubernetes_secret_v1.password"
CLAIM, PASSWORD, KEPT = "kubernetes_persistent_volume_claim_v1.late", "random_password.db", "terraform_data.kept"
BLOCKS = (CONFIG_MAP, SECRET, CLAIM, PASSWORD, KEPT)
ENCRYPTION = """
key_provider "pbkdf2" "k" {
  passphrase = "a passphrase for the samples"
  iterations = 200000
}
method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
state { method = method.aes_gcm.m }
"""
#: Where that release kept a workspace's objects.
_FOLDERS = {
    "s3": "{key}.hclk8s/{workspace}/",
    "azurerm": "{key}.hclk8s/{workspace}/",
    "gcs": "{prefix}/.hclk8s/{workspace}/",
    "pg": "{workspace}/",
}


def frozen(name):
    return {key: base64.b64decode(each) for key, each in json.loads((FROZEN / f"{name}.json").read_text()).items()}


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def files_in(folder):
    return {str(each.relative_to(folder)): each.read_bytes() for each in folder.rglob("*") if each.is_file()}


def hostless(state):
    """The records, apart from which of the two public registries they name."""
    return {key: replace(each, source=each.source.split("/", 1)[-1]) for key, each in state.records.items()}


class Stack:
    """A folder whose blocks have only their names, which is all that a migration reads of them."""

    def __init__(self, folder, place=None, workspace="default", blocks=BLOCKS, state_path=None):
        self.folder, self.place, self.workspace, self.state_path = folder, place, workspace, state_path
        self.environ, self.notices, self._kept = dict(place.environ if place else {}), [], {}
        resources = "".join('resource "{}" "{}" {{}}\n'.format(*each.split(".")) for each in blocks)
        write_files(folder, {"main.tf": ((place.block if place else "") + resources).encode()})

    @property
    def _access(self):
        return {"environ": self.environ, "notify": self.notices.append, "kept": self._kept}

    def store(self):
        configuration = load_configuration(self.folder)
        return open_store(configuration, workspace=self.workspace, state_path=self.state_path, **self._access)

    def backend(self):
        return open_backend(load_configuration(self.folder), self._access)

    def migrate(self, ours=(), theirs=()):
        store = self.store()
        with store.lock("apply"):
            return store.save(merge.settled(ours, theirs) if (merge := store.merge()) else store.read())

    def close(self):
        for each in self._kept.values():
            if hasattr(each, "close"):
                each.close()

    def install(self, is_sealed=False):
        """Put the frozen state where the release kept it."""
        if is_sealed:
            self.environ["TF_ENCRYPTION"] = ENCRYPTION
        self.fill("-sealed" if is_sealed else "")
        return self

    def fill(self, ending):
        path = self.path_of_earlier()
        for name, content in frozen(f"files{ending}").items():
            write_files(path.parent, {name.removeprefix("state/").replace("default.json", path.name): content})

    def path_of_earlier(self):
        folder = f"{self.place.arguments['path']}.hclk8s" if self.place and self.place.arguments else "state"
        return self.folder / (self.state_path or f"{folder}/{self.workspace}.json")

    def earlier(self):
        """All that lies where the release kept the state, with `state` as what it reads first."""
        path = self.path_of_earlier()
        found = {name.replace(path.name, "state"): each for name, each in files_in(path.parent).items()}
        return {name.replace("state.backup", "backup"): each for name, each in found.items() if "state" in name}


class ObjectStack(Stack):
    @property
    def prefix(self):
        return _FOLDERS[self.place.type].format(workspace=self.workspace, **self.place.arguments)

    def fill(self, ending):
        for name, content in frozen(f"objects{ending}").items():
            self.put(name, content)

    def put(self, name, content):
        self.backend().service.put(self.prefix + name, content, ANY_VERSION)

    def earlier(self):
        service = self.backend().service
        return {name.removeprefix(self.prefix): service.get(name).content for name in service.names(self.prefix)}


class TableStack(ObjectStack):
    def _execute(self, statement, *values):
        import psycopg

        with closing(psycopg.connect(self.place.arguments["conn_str"], autocommit=True)) as connection:
            cursor = connection.execute(statement.format(self.place.arguments["schema_name"]), values or None)
            return cursor.fetchall() if cursor.description else None

    def put(self, name, content):
        columns = "name text PRIMARY KEY, version text NOT NULL, content bytea NOT NULL"
        self._execute(f"CREATE SCHEMA IF NOT EXISTS {{0}}; CREATE TABLE IF NOT EXISTS {{0}}.hclk8s_states ({columns})")
        self._execute("DELETE FROM {}.hclk8s_states WHERE name = %s", self.prefix + name)
        self._execute("INSERT INTO {}.hclk8s_states VALUES (%s, md5(%s), %s)", self.prefix + name, content, content)

    def earlier(self):
        rows = self._execute("SELECT name, content FROM {}.hclk8s_states")
        return {name.removeprefix(self.prefix): content for name, content in rows}


class HttpStack(ObjectStack):
    @property
    def _address(self):
        return self.environ.get("HCLK8S_HTTP_ADDRESS") or self.place.arguments["address"] + "-hclk8s"

    def _send(self, method, body=None):
        headers = urllib3.make_headers(basic_auth="ci:made-up")
        return urllib3.request(method, self._address, json=body, headers=headers, retries=False)

    def _document(self):
        reply = self._send("GET")
        return reply.json() if reply.status == 200 else {"format": "hclk8s-objects", "serial": 0, "objects": {}}

    def put(self, name, content):
        if not name.startswith("history/"):
            document = self._document()
            document["serial"] += 1
            entry = {"version": f"v{document['serial']}", "content": base64.b64encode(content).decode()}
            document["objects"][f"default/{name}"] = entry
            assert self._send("POST", document).status == 200

    def earlier(self):
        objects = self._document()["objects"].items()
        return {name.removeprefix("default/"): base64.b64decode(each["content"]) for name, each in objects}


class SecretStack(Stack):
    def __init__(self, folder, kubectl, namespace, **options):
        arguments = {"secret_suffix": "old", "namespace": namespace}
        super().__init__(folder, Place("kubernetes", arguments, {"KUBECONFIG": str(kubectl.kubeconfig)}), **options)
        self._kubectl, self._namespace = kubectl, namespace

    def fill(self, ending):
        secrets = json.loads((FROZEN / f"secrets{ending}.json").read_text())
        self._kubectl("create", "-f", "-", "-n", self._namespace, stdin="\n".join(map(json.dumps, secrets)))

    def earlier(self):
        found = {}
        for secret in self._kubectl.get("secrets", "-n", self._namespace)["items"]:
            name, data = secret["metadata"]["name"], secret["data"]
            if name.startswith("hclk8s-"):
                content = base64.b64decode(data.get("manifest") or data.get("piece") or data["entry"])
                name = "-".join(name.split("-")[4:]) or "state"
                found |= {"backup": gzip.decompress(content)} if name == "backup-0" else {name: content}
        return found
