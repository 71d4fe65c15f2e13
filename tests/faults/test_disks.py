"""A state that cannot be written stops the run, and the old one stays whole."""

import os
import resource
import shutil
import sys

import pytest

from tests.faults.samples import is_write, refusal
from tests.support.blocks import config_map
from tests.support.commands import Cli, environment, run
from tests.support.proxy import Before

AFTER_WEB = "depends_on = [kubernetes_config_map_v1.web]"


def test_a_read_only_folder_is_found_before_the_cluster_is_touched(folder, proxy):
    folder.write(config_map()).apply()
    state, command = folder.edit('"1"', '"2"').state_text, list(Cli.command)
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("root writes to any folder, unless setpriv takes that right away")
        command[:0] = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    (folder.path / "state").chmod(0o500)
    proxy.clear()
    plan, apply = (
        run([*command, *args], folder=folder.path, env=environment(folder.settings.environ))
        for args in (["plan"], ["apply", "-auto-approve"])
    )
    (folder.path / "state").chmod(0o700)
    assert (plan.code, apply.code) == (0, 1)
    assert "Permission denied" in apply.err
    assert (proxy.writes, folder.state_text) == ([], state)


def test_a_full_disk_is_found_before_the_cluster_is_touched(folder, proxy, monkeypatch):
    usage = shutil.disk_usage(folder.path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))
    assert "No space left" in refusal(folder.write(config_map()).attempt)
    assert not proxy.writes


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
def test_a_disk_that_fills_up_during_a_run_fails_it_and_loses_nothing(folder, proxy, start, objects):
    folder.write(config_map("kept"), "kept.tf").apply()
    folder.write(config_map() + config_map("later", extra=AFTER_WEB))
    fill = Before(lambda _: resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (10, 10)))
    proxy.inject(fill, when=is_write)
    process = start("apply", "-auto-approve")
    assert "Cannot write the state" in process.communicate()[1]
    assert (process.returncode, list(objects.data())) == (1, ["kept", "later", "web"])
    assert folder.actions() == {}, "both intents were stored before the first write"
