"""A folder with a chart and a release of it, under either major version of the plugin."""

import json
import shutil
from pathlib import Path

import pytest

from hclk8s.sandbox.programs import install
from hclk8s.sandbox.toolsets import Toolset
from tests.support.commands import run
from tests.support.folders import Folder
from tests.support.plugins import HELM_2, HELM_3, SMALL, mirror_of

HELM = Toolset("helm", {"kubernetes-helm": "3.15.1"})


class Shop(Folder):
    """A folder with the chart, and a release of it."""

    def release(self, body="", *, before="", **values):
        arguments = (
            f'name = "shop"\n namespace = "NS"\n chart = "./chart"\n values = [{json.dumps(json.dumps(values))}]'
        )
        return self.write(f'{before}\nresource "helm_release" "shop" {{\n {arguments}\n {body}\n}}\n')

    def setting(self, kind, name, value):
        return (
            f'{kind} {{\n name = "{name}"\n value = {value}\n}}'
            if self.major == 2
            else f'{kind} = [{{ name = "{name}", value = {value} }}]'
        )

    def helm(self, *words):
        program = install(HELM) / "bin" / "helm"
        return (
            run([program, *words, f"--namespace={self.namespace}", f"--kubeconfig={self.kubeconfig}"], folder=self.path)
            .checked()
            .out
        )

    @property
    def revisions(self):
        return [each["status"] for each in json.loads(self.helm("history", "shop", "--output=json"))]

    def change(self, **options):
        return next(each for each in self.plan(**options).changes if each.address.type == "helm_release")

    def objects(self):
        return {f"{each.identity.kind} {each.identity.name}": str(each.action) for each in self.change().objects}


@pytest.fixture
def shop(request, tmp_path, kubeconfig, namespace):
    folder = Shop(tmp_path, kubeconfig, namespace)
    folder.major, folder.kubeconfig = getattr(request, "param", 3), kubeconfig
    folder.plugins = HELM_2 if folder.major == 2 else HELM_3
    shutil.copytree(Path(__file__).with_name("chart"), tmp_path / "chart")
    return folder.release(before='provider "random" {}').init(mirror_of(folder.plugins), mirror_of(SMALL)).release()
