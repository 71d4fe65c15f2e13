"""One machine's copy of a folder, in which either tool can be run."""

import base64
import gzip
import shutil

from tests.model.configuration import SIGNS_OF_A_SECRET
from tests.model.peers import THRIFTY_GO


def cluster_variables(kubeconfig):
    """What makes both tools, their backends and their plugins use that cluster."""
    return {"KUBECONFIG": kubeconfig, "KUBE_CONFIG_PATH": kubeconfig, **THRIFTY_GO}


class Checkout:
    """`installed` is a folder that has the plugins and their lock file."""

    def __init__(self, path, installed, place, kubeconfig):
        self.path, self._place, self._kubeconfig = path, place, kubeconfig
        shutil.copytree(installed, path, symlinks=True)
        self._modules, self._initialised = [], {}

    def write(self, mixed):
        mixed.write(self.path, self._place.block)
        self._modules = mixed.modules

    def initialise(self, tool, kubeconfig=None):
        """Only when the tool is about to be used, since a peer's `init` may write an empty state."""
        if self._initialised.get(tool) != self._modules:
            run = self.run(tool, "init", "-input=false", kubeconfig=kubeconfig)
            assert run.code == 0, f"{tool.name} init fails:\n{run.output}"
            self._initialised[tool] = self._modules

    def run(self, tool, *arguments, kubeconfig=None, **keywords):
        environ = cluster_variables(kubeconfig or self._kubeconfig) | self._place.environ
        return tool(self.path, environ, *arguments, "-no-color", **keywords)

    def contents(self):
        """The bytes of each file, leaving the plugins aside."""
        files = (each for each in self.path.rglob("*") if each.is_file() and "providers" not in each.parts)
        return {each.relative_to(self.path): each.read_bytes() for each in files}


def shows_a_secret(content, *passwords):
    """Whether the bytes hold a sensitive literal or one of the passwords, as it is, in base64 or in a gzip stream."""
    if (start := content.find(b"\x1f\x8b\x08")) >= 0:
        content = gzip.decompress(content[start:])
    encoded = (base64.b64encode(each.encode()).decode() for each in passwords)
    return any(sign.encode() in content for sign in (*SIGNS_OF_A_SECRET, *passwords, *encoded))
