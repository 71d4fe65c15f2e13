"""The public Python names, and the manual's example of them."""

import re

import pytest

import hclk8s


def test_every_public_name_resolves_and_no_other():
    assert [getattr(hclk8s, name).__name__ for name in hclk8s.__all__] == hclk8s.__all__
    assert not hasattr(hclk8s, "Work")


def test_the_manuals_example(request, tmp_path, monkeypatch, kubeconfig, kubectl, namespace, capsys):
    (tmp_path / "infra").mkdir()
    (tmp_path / "infra" / "main.tf").write_text(f"""
        variable "image" {{}}
        resource "kubernetes_config_map_v1" "a" {{
          metadata {{
            name      = "a"
            namespace = "{namespace}"
          }}
          data = {{ image = var.image }}
        }}""")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    manual = (request.config.rootpath / "docs" / "python.md").read_text()
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    assert "create kubernetes_config_map_v1.a" in capsys.readouterr().out
    assert kubectl.get("configmap", "a", "-n", namespace)["data"] == {"image": "web:2"}


def test_a_mistake_is_an_exception_with_its_place(tmp_path):
    (tmp_path / "main.tf").write_text('\noutput "a" { value = var.nope }\n')
    with hclk8s.Project(tmp_path) as project, pytest.raises(hclk8s.DiagnosticError) as raised:
        project.plan()
    assert raised.value.diagnostics[0].span.line == 2
