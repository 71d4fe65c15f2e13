"""One folder and one state, with which hclk8s and a peer take turns."""

import json

from hclk8s.base.structs import replace
from hclk8s.mapping.catalog import Catalog
from hclk8s.providers.kubernetes.stored.attributes import described_by_itself
from hclk8s.state.document.reading import read_document
from hclk8s.state.document.writing import write_document

BACKEND = 'terraform {\n  backend "local" {}\n}\n'


class Turns:
    """`peer` is called as the `tofu` fixture is."""

    def __init__(self, folder, cli, peer, kubeconfig):
        self.folder, self._cli, self._peer = folder, cli, peer
        self._env = {"KUBECONFIG": kubeconfig, "KUBE_CONFIG_PATH": kubeconfig}
        (folder / "backend.tf").write_text(BACKEND)

    def write(self, text, name="main.tf"):
        (self.folder / name).write_text(text, encoding="utf-8")
        return self

    def ours(self, *args):
        return self._cli(self.folder, *args, env=self._env).checked()

    def theirs(self, *args):
        return self._peer(self.folder, *args, env=self._env)

    def our_plan(self):
        """The text of our plan, unless that is empty."""
        plan = self._cli(self.folder, "plan", "-detailed-exitcode", "-no-color", env=self._env)
        return plan.out + plan.err if plan.code else ""

    def their_plan(self, *flags):
        """By address, each change that the peer plans: its actions, and the attributes that differ."""
        self.theirs("plan", "-out=their.plan", *flags)
        shown = self._peer(self.folder, "show", "-json", "their.plan", env=self._env).json()
        (self.folder / "their.plan").unlink()
        changes = {each["address"]: each["change"] for each in shown.get("resource_changes", ())}
        changes |= {f"output.{name}": each for name, each in shown.get("output_changes", {}).items()}
        return {
            address: ("-".join(each["actions"]), _differing(each))
            for address, each in changes.items()
            if each["actions"] != ["no-op"]
        }

    def describe_by_records(self):
        """Leave the attributes that a state of an earlier format gets, where no block has been evaluated since."""
        path = self.folder / "terraform.tfstate"
        state, catalog = read_document(path.read_bytes(), path.name), Catalog()
        for key, record in state.records.items():
            state.records[key] = described_by_itself(replace(record, attributes={}), catalog)
        path.write_bytes(write_document(state))

    @property
    def state_text(self):
        return (self.folder / "terraform.tfstate").read_text(encoding="utf-8")

    def instance(self, address):
        resources = json.loads(self.state_text)["resources"]
        return next(each for each in resources if f"{each['type']}.{each['name']}" == address)["instances"][0]


def _differing(change):
    def within(before, after, path):
        if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
            before, after = dict(enumerate(before)), dict(enumerate(after))
        if isinstance(before, dict) and isinstance(after, dict):
            for name in before | after:
                yield from within(before.get(name), after.get(name), (*path, name))
        elif before != after:
            yield ".".join(map(str, path)), (before, after)

    return dict(within(change["before"], change["after"], ())) if change["before"] and change["after"] else {}
