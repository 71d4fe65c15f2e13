"""The helper that parses cold files on a second core."""

import os
import sys

import pytest

from tests.support.commands import Cli, environment, run

pytestmark = pytest.mark.skipif(sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs two cores")

PROGRAM = """
import os, sys
from pathlib import Path
from hclk8s.cli.invocation.parsing_ahead import parsing_ahead
from hclk8s.hcl.parser import is_parsed, read_source

def has_child():
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT | (0 if sys.argv[1] == "wait" else os.WNOHANG))
    except ChildProcessError:
        return False
    return True

with parsing_ahead(sys.argv[2:]):
    print(has_child())
print(has_child(), is_parsed(read_source(Path("infra/main.tf"), "main.tf")))
"""


@pytest.fixture
def ahead(tmp_path):
    """Whether there was a helper, whether it is left behind, and whether the file is parsed."""
    (tmp_path / "infra").mkdir()
    (tmp_path / "infra" / "main.tf").write_text("locals {\n  a = 1\n}\n")
    env = environment({"XDG_CACHE_HOME": tmp_path / "cache"})
    return lambda *words: run([sys.executable, "-c", PROGRAM, *words], folder=tmp_path, env=env).checked().out.split()


@pytest.mark.parametrize("flag", [["-chdir=infra"], ["--chdir", "infra"]])
def test_a_helper_parses_what_the_cache_lacks_and_is_not_needed_again(ahead, flag):
    assert ahead("wait", *flag, "plan") == ["True", "False", "True"]
    assert ahead("wait", *flag, "plan") == ["False", "False", "True"]


def test_a_helper_that_is_still_at_work_is_ended(ahead, tmp_path):
    (tmp_path / "infra" / "main.tf").write_text("".join(f"locals {{\n  a{n} = [1, 2]\n}}\n" for n in range(100_000)))
    assert ahead("leave", "-chdir=infra", "plan") == ["True", "False", "False"]


@pytest.mark.parametrize("words", [("-chdir=infra", "version"), ("-chdir=missing", "plan")])
def test_there_is_no_helper_with_nothing_to_parse(ahead, words):
    assert ahead("wait", *words) == ["False", "False", "False"]


def test_a_mistake_is_reported_once(tmp_path):
    (tmp_path / "main.tf").write_text("locals {\n  a = \n}\n")
    result = Cli()(tmp_path, "validate", env={"XDG_CACHE_HOME": tmp_path / "cache"})
    assert (result.code, (result.out + result.err).count("Error:")) == (1, 1)
