"""The package's modules form no circle, not even through an import inside a function."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import hclk8s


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
