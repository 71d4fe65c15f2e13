"""OpenTofu or Terraform, with real plugins that stay running between its runs.

Starting and hashing the plugins, and the Kubernetes plugin's reading of the API's schema, are four fifths of what a
small plan costs. TF_REATTACH_PROVIDERS spares all that. Such a plugin has neither a run's folder nor its variables, so
every path in a configuration must be absolute, and there is one cluster.
"""

import json
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager

from hclk8s.sandbox.programs import install
from hclk8s.sandbox.toolsets import Toolset
from tests.model.program import Run
from tests.support.commands import OPENTOFU, environment, run
from tests.support.plugins import HELM_3, KUBECTL, SMALL, mirror_of, plugin_flags

PEERS = {"opentofu": (OPENTOFU, "tofu"), "terraform": (Toolset("terraform", {"terraform": "1.15.5"}), "terraform")}
PLUGINS = {"kubernetes": OPENTOFU, "kubectl": KUBECTL, "helm": HELM_3, "random": SMALL, "local": SMALL}
#: A short Go program spends much of its time in collecting garbage and in looking for work.
THRIFTY_GO = {"GOGC": "400", "GOMAXPROCS": "1"}
_HANDSHAKE = {
    "TF_PLUGIN_MAGIC_COOKIE": "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    "PLUGIN_PROTOCOL_VERSIONS": "5,6",
}


class Peer:
    """It is called as a `Program` is."""

    def __init__(self, name, running_plugins=None):
        toolset, program = PEERS[name]
        self.name, self._program = name, install(toolset) / "bin" / program
        self._variables = {"CHECKPOINT_DISABLE": 1, "TF_REATTACH_PROVIDERS": running_plugins}

    def __call__(self, folder, environ, *arguments):
        return Run(*run([self._program, *arguments], folder=folder, env=environment(self._variables, environ)))

    def install_plugins(self, folder):
        """Leaves a lock file and links to the plugins, which can be copied to other folders."""
        done = self(folder, {}, "init", "-no-color", *plugin_flags(OPENTOFU, KUBECTL, HELM_3, SMALL))
        assert done.code == 0, done.output


@contextmanager
def warm_peer(name, environ):
    """A peer for one run at a time. Its plugins have those variables."""
    with tempfile.TemporaryDirectory() as sockets, ExitStack() as stack:
        variables = environment(environ, _HANDSHAKE, {"PLUGIN_UNIX_SOCKET_DIR": sockets, "TF_LOG_SDK": "off"})
        addresses = {f"hashicorp/{each}": stack.enter_context(_running(each, variables)) for each in PLUGINS}
        yield Peer(name, json.dumps(addresses))


@contextmanager
def _running(plugin, variables):
    (executable,) = mirror_of(PLUGINS[plugin]).glob(f"registry.terraform.io/hashicorp/{plugin}/*/*/*")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([executable], env=variables, text=True, **pipes) as process:
        try:
            _, version, network, address, *_ = process.stdout.readline().split("|")
            # With "Test", the peer leaves the plugin running when it ends.
            yield {
                "Protocol": "grpc",
                "ProtocolVersion": int(version),
                "Pid": process.pid,
                "Test": True,
                "Addr": {"Network": network, "String": address},
            }
        finally:
            process.kill()
