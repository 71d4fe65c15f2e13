"""A configuration folder driven through the engine in this process, which is quicker than the command line."""

import gzip
import json
import os

import pytest

from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.options import Mode, PlanOptions, Settings
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.operations.plugins.installing import InstallOptions, install_plugins
from hclk8s.operations.project import Project


class Folder:
    """`NS` in a configuration stands for the test's namespace."""

    def __init__(self, path, kubeconfig, namespace):
        self.path, self.namespace, self.events = path, namespace, []
        self.settings = Settings(environ={"KUBECONFIG": str(kubeconfig), "PATH": os.environ["PATH"]})

    def write(self, text, name="main.tf"):
        (self.path / name).write_text(text.replace("NS", self.namespace))
        return self

    def edit(self, old, new):
        text = (self.path / "main.tf").read_text()
        assert old in text
        return self.write(text.replace(old, new))

    def use(self, kubeconfig):
        self.settings = replace(self.settings, environ={"KUBECONFIG": str(kubeconfig)})
        return self

    def init(self, *mirrors):
        """Install the plugins that it needs from these folders."""
        with self.project() as project:
            install_plugins(project, InstallOptions(plugin_folders=mirrors), lambda _: None)
        return self

    def project(self, **keywords):
        return Project(self.path, self.settings, listener=self.events.append, **keywords)

    def plan(self, **options):
        with self.project() as project:
            return project.plan(PlanOptions(**options))

    def actions(self, **options):
        """The action for each instance that has one."""
        changes = self.plan(**options).changes
        return {str(each.address): str(each.action) for each in changes if each.action is not Action.NONE}

    def attempt(self, wait=True, **options):
        with self.project() as project, project.locked("apply"):
            return project.apply(project.plan(PlanOptions(**options)), wait=wait)

    def apply(self, **options):
        applied = self.attempt(**options)
        assert not applied.errors, "\n".join(map(str, applied.errors))
        return applied

    def settle(self):
        """Apply, and see that nothing is left to do."""
        applied = self.apply()
        plan = self.plan()
        assert plan.is_empty, [(each.address, each.before, each.after) for each in plan.changes if each.is_visible]
        return applied

    def destroy(self, **options):
        return self.apply(mode=Mode.DESTROY, **options)

    def refusal(self, **options):
        with pytest.raises(DiagnosticError) as refused:
            self.plan(**options)
        return str(refused.value)

    def warnings(self, **options):
        return "\n".join(map(str, self.plan(**options).warnings))

    @property
    def state_text(self):
        """All that the state's folder holds, its history included."""
        files = {each: each.read_bytes() for each in sorted((self.path / "state").rglob("*")) if each.is_file()}
        texts = (
            gzip.decompress(each.partition(b"\n")[2]) if path.parent.suffix == ".history" else each
            for path, each in files.items()
        )
        return b"".join(texts).decode()

    @property
    def state(self):
        return json.loads((self.path / "state" / "default.json").read_text())
