"""The package's modules form no circle, not even through an import inside a function, and load what they need."""

import ast
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import hclk8s
from tests.support.commands import run


def imports_by_module(package):
    paths = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in package.rglob("*.py")
    }
    found = {name: set() for name in paths}
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                found[name] |= {each.name for each in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{name} has a relative import"
                members = (f"{node.module}.{each.name}" for each in node.names)
                found[name] |= {each if each in paths else node.module for each in members}
    return found


def test_no_modules_import_each_other_in_a_circle():
    order = list(TopologicalSorter(imports_by_module(Path(hclk8s.__file__).parent)).static_order())
    assert order.index("hclk8s.hcl.json_parser") < order.index("hclk8s.hcl.parser")


def test_a_circle_through_an_import_inside_a_function_is_found(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "a.py").write_text("from shop.b import price")
    (tmp_path / "shop" / "b.py").write_text("def price():\n    from shop import a")
    with pytest.raises(CycleError):
        TopologicalSorter(imports_by_module(tmp_path / "shop")).prepare()


def test_requests_is_imported_only_to_make_one():
    users = "cli.main", "operations.project", "config.install", "plugins.install.installer", "cluster.oidc"
    script = f"import sys, {', '.join(f'hclk8s.{each}' for each in users)}; print('requests' in sys.modules)"
    assert run([sys.executable, "-c", script]).checked().out == "False\n"


def test_a_plan_against_a_cluster_does_not_import_requests(folder, cli):
    folder.write('data "kubernetes_all_namespaces" "all" {}')
    imported = cli(folder.path, "plan", env={"PYTHONPROFILEIMPORTTIME": 1}).checked().err.split()
    assert ("urllib3" in imported, "requests" in imported) == (True, False)
