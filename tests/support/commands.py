"""Running hclk8s, kubectl and OpenTofu as a user would: each in a process of its own."""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from hclk8s.sandbox.programs import install
from hclk8s.sandbox.toolsets import CONTROL_PLANE, Toolset
from tests.support.fork_server import ForkServer
from tests.support.plugins import mirror_of, plugin_flags

OPENTOFU = Toolset("opentofu", {"opentofu": "1.11.5", "terraform-provider-kubernetes": "3.1.0"})
TIMEOUT = 300
# Two take turns, so that one run and the next order their sets differently, as two fresh processes do.
FORK_SERVERS = itertools.cycle([ForkServer(), ForkServer()])


class Result(NamedTuple):
    code: int
    out: str
    err: str

    def checked(self):
        """This result, if the command succeeded."""
        assert self.code == 0, f"exit {self.code}\n{self.out}\n{self.err}"
        return self

    def json(self):
        return json.loads(self.checked().out)


def environment(*layers):
    """This process's variables under the given ones. A value of None removes its variable."""
    merged = dict(os.environ)
    for layer in layers:
        merged.update(layer or {})
    return {name: str(value) for name, value in merged.items() if value is not None}


def run(command, *, folder=None, env=None, stdin=None, timeout=TIMEOUT):
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=env,
        input=stdin or "",
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
    )
    return Result(done.returncode, done.stdout, done.stderr)


class Cli:
    """`python -m hclk8s` in a folder. It never raises for an exit code; see `Result.checked`.

    A call gets a process that has done its importing already, unless `env` has a variable for Python itself.
    """

    command = (sys.executable, "-m", "hclk8s")

    def __init__(self, kubeconfig=None):
        self._variables = {"KUBECONFIG": kubeconfig}

    def __call__(self, folder, *args, env=None, stdin=None, timeout=TIMEOUT):
        env = environment(self._variables, env)
        if (server := next(FORK_SERVERS)).can_run(env):
            return Result(*server.run(args, folder, env, stdin, timeout))
        return run([*self.command, *args], folder=folder, env=env, stdin=stdin, timeout=timeout)

    def start(self, folder, *args, env=None):
        """The running process, with text pipes, for a test that signals it."""
        pipe = subprocess.PIPE
        return subprocess.Popen(
            [*self.command, *map(str, args)],
            cwd=folder,
            env=environment(self._variables, env),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            encoding="utf-8",
        )


class Kubectl:
    """Calling it gives standard output, and fails the test if kubectl fails."""

    def __init__(self, kubeconfig):
        self.kubeconfig = Path(kubeconfig)
        self.program = install(CONTROL_PLANE) / "bin" / "kubectl"

    def __call__(self, *args, stdin=None):
        return self.run(*args, stdin=stdin).checked().out

    def run(self, *args, stdin=None):
        cache = self.kubeconfig.parent / "kubectl-cache"
        return run([self.program, f"--kubeconfig={self.kubeconfig}", f"--cache-dir={cache}", *args], stdin=stdin)

    def get(self, *args):
        """The object or list as JSON data, with its managed fields; None if there is no such object."""
        text = self("get", *args, "--output=json", "--show-managed-fields", "--ignore-not-found")
        return json.loads(text) if text else None

    def apply(self, *objects, args=()):
        """Client-side apply, unless `args` has `--server-side`."""
        return self("apply", "--filename=-", *args, stdin="\n".join(map(json.dumps, objects)))


class Tofu:
    """OpenTofu with the real provider and any other plugins, offline. A folder is initialised on first use."""

    _NEED_NO_INIT = frozenset({"init", "fmt", "version", "metadata"})

    def __init__(self, kubeconfig=None, *toolsets):
        prefix, self.toolsets = install(OPENTOFU), toolsets
        self.program = prefix / "bin" / "tofu"
        self.plugins = mirror_of(OPENTOFU)
        self.variables = {"KUBE_CONFIG_PATH": kubeconfig, "TF_CLI_CONFIG_FILE": os.devnull, "CHECKPOINT_DISABLE": 1}

    def __call__(self, folder, command, *args, env=None, stdin=None, check=True):
        if command not in self._NEED_NO_INIT and not (Path(folder) / ".terraform").exists():
            self(folder, "init", "-input=false", env=env)
        if command == "init":
            args = (*plugin_flags(OPENTOFU, *self.toolsets), *args)
        env = environment(self.variables, env)
        result = run([self.program, command, *args, "-no-color"], folder=folder, env=env, stdin=stdin)
        return result.checked() if check else result


class SharedFolder:
    """A folder in which both tools are run, with those plugins. A command must succeed, unless `check` is false."""

    def __init__(self, path, text, *toolsets, kubeconfig=None, env=None):
        self.path, self._toolsets = path, toolsets
        self._cli, self._tofu = Cli(kubeconfig), Tofu(kubeconfig, *toolsets)
        # For the Helm plugin and the kubernetes backend.
        self.env = {"KUBE_CONFIG_PATH": kubeconfig} | (env or {})
        path.mkdir(parents=True, exist_ok=True)
        self.write(text)

    def write(self, text):
        (self.path / "main.tf").write_text(text)

    def edit(self, old, new):
        text = (self.path / "main.tf").read_text()
        assert old in text
        self.write(text.replace(old, new))

    def ours(self, command, *args, env=None, check=True):
        if command == "init":
            args = (*plugin_flags(*self._toolsets), *args)
        result = self._cli(self.path, command, *args, env=self.env | (env or {}))
        return result.checked() if check else result

    def tofu(self, command, *args, env=None, check=True):
        return self._tofu(self.path, command, *args, env=self.env | (env or {}), check=check)

    def assert_settled(self, *flags, env=None):
        """Neither tool plans a change."""
        for tool in (self.tofu, self.ours):
            tool("plan", "-detailed-exitcode", *flags, env=env)

    def document(self, name="terraform.tfstate"):
        return json.loads((self.path / name).read_text())

    def files(self):
        """The bytes of each file, by its path in the folder, leaving aside what `init` installs."""
        paths = (each.relative_to(self.path) for each in self.path.rglob("*") if each.is_file())
        return {str(each): (self.path / each).read_bytes() for each in paths if "providers" not in each.parts}
