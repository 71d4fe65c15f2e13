"""Whatever is cached between runs, the next plan sees each kind of change."""

import os

from hclk8s.base.caches import cache_folder
from hclk8s.hcl.diagnostics import DiagnosticError
from tests.support.blocks import config_map, widget, widget_definition
from tests.support.clusters import eventually
from tests.support.folders import Folder

UPDATE = {"kubernetes_config_map_v1.web": "update"}


def rewrite(path, old, new):
    """Neither its size nor its time gives the change away."""
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def test_a_changed_file_module_template_or_variable_is_seen(folder):
    (folder.path / "part").mkdir()
    folder.write('output "text" { value = "old" }', "part/main.tf")
    folder.write('${"old"}', "text.tftpl").write('text = "old"', "terraform.tfvars")
    data = '{ a = "old", b = module.part.text, c = templatefile("text.tftpl", {}), d = var.text }'
    folder.write('variable "text" {}\nmodule "part" { source = "./part" }\n' + config_map(data=data)).settle()
    for name in ("main.tf", "part/main.tf", "text.tftpl", "terraform.tfvars"):
        rewrite(folder.path / name, '"old"', '"new"')
        assert folder.actions() == UPDATE, name
        folder.apply()


def test_a_mistake_in_the_lifecycle_of_an_unchanged_object_is_seen(folder):
    folder.write(config_map()).settle()
    assert 'Did you mean "data"?' in folder.write(config_map(extra="lifecycle { ignore_changes = [dta] }")).refusal()


def test_a_changed_definition_in_the_cluster_is_seen(folder, kubeconfig, tmp_path_factory):
    operator = Folder(tmp_path_factory.mktemp("operator"), kubeconfig, folder.namespace)
    operator.write(widget_definition()).apply()
    folder.write(widget('colour = "red"'))
    eventually(lambda: "Unknown field" in folder.refusal())
    operator.write(widget_definition('colour = { type = "string" }')).apply()

    def is_accepted():
        with folder.project() as project:
            try:
                return project.plan().counts.added == 1
            except DiagnosticError:
                return False

    eventually(is_accepted)


def test_damaged_caches_change_nothing(folder, cli, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    folder.write(config_map())
    cli(folder.path, "apply", "-auto-approve").checked()
    cached = [each for each in cache_folder("any").parent.rglob("*") if each.is_file()]
    assert cached
    for each in cached:
        each.write_bytes(each.read_bytes()[:40])
    assert cli(folder.path, "plan", "-detailed-exitcode").code == 0
