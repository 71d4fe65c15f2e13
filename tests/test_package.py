"""The built package holds all that it needs, and works from anywhere without writing beside itself."""

import shutil
import subprocess
import sys
from importlib.metadata import Distribution
from pathlib import Path

from hclk8s.version import VERSION
from tests.support.commands import environment, run

ROOT = Path(__file__).parent.parent
USES_LIBRARY = 'module "settings" {\n  source = "hclk8s/config-map"\n  name = "settings"\n  data = { a = "1" }\n}\n'


def build(hook, source, target):
    run(
        [sys.executable, "-c", f"from setuptools import build_meta; build_meta.{hook}({str(target)!r})"], folder=source
    ).checked()
    [built] = target.iterdir()
    return built


def files_in(folder):
    return {
        each.relative_to(folder) for each in folder.rglob("*") if each.is_file() and "__pycache__" not in each.parts
    }


def test_a_wheel_built_from_the_sdist_has_every_file_and_runs_elsewhere(tmp_path):
    checkout, site, work = tmp_path / "checkout", tmp_path / "site", tmp_path / "work"
    shutil.copytree(ROOT / "hclk8s", checkout / "hclk8s", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, checkout)
    shutil.unpack_archive(build("build_sdist", checkout, tmp_path / "sdist"), tmp_path / "unpacked")
    [unpacked] = (tmp_path / "unpacked").iterdir()
    wheel = build("build_wheel", unpacked, tmp_path / "wheel")
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--target", site, wheel], check=True
    )
    assert files_in(site / "hclk8s") == files_in(ROOT / "hclk8s")
    [distribution] = Distribution.discover(path=[str(site)])
    assert distribution.version == VERSION
    assert f"\n## {VERSION}\n" in (ROOT / "CHANGELOG.md").read_text()

    work.mkdir()
    (work / "main.tf").write_text(USES_LIBRARY)
    env = environment({"PYTHONPATH": site, "XDG_CACHE_HOME": tmp_path / "cache"})
    installed = files_in(site)
    assert run([sys.executable, "-c", "import hclk8s; print(hclk8s.__file__)"], folder=work, env=env).out.startswith(
        str(site)
    )
    assert "kind: ConfigMap" in run([site / "bin" / "hclk8s", "render"], folder=work, env=env).checked().out
    assert files_in(site) == installed
