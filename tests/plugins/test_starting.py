"""A whole plan starts its plugins before it needs them."""

import psutil
import pytest

from hclk8s.base.structs import replace
from hclk8s.operations.project import Project
from hclk8s.plugins.plugin import Plugin
from tests.support.clusters import eventually

THING = 'resource "fake_thing" "a" {\n  name = "a"\n  count = COUNT\n}\nresource "terraform_data" "b" {}\n'


def started(folder):
    starts = folder.path / "starts"
    return list(map(int, starts.read_text().split())) if starts.exists() else []


@pytest.fixture
def slow_state(fake, monkeypatch):
    """The state is not read until the plugin runs, so a plan that starts it only afterwards fails."""
    read = Project.state
    monkeypatch.setattr(Project, "state", lambda project: eventually(lambda: started(fake)) and read(project))


@pytest.mark.parametrize("count", [1, 0])
def test_a_plugin_starts_once_while_the_state_is_read_and_ends_with_the_run(fake, slow_state, count):
    fake.write(THING.replace("COUNT", "1")).plan()  # The first run has one more process, for the schema.
    (fake.path / "starts").unlink()
    assert fake.write(THING.replace("COUNT", str(count))).plan().counts.added == count + 1
    (process,) = started(fake)
    assert not psutil.pid_exists(process)


def test_a_partial_plan_starts_no_plugin_that_it_leaves_out(fake, monkeypatch):
    spares = []
    monkeypatch.setattr(Plugin, "start_spare", lambda plugin: spares.append(plugin))
    assert fake.write(THING.replace("COUNT", "1")).plan(targets=("terraform_data.b",)).counts.added == 1
    assert (spares, started(fake)) == ([], [])


def test_a_plugin_that_no_instance_needs_may_fail_to_start(fake, slow_state):
    fake.settings = replace(fake.settings, environ={**fake.settings.environ, "FAKE_FAULT": "exit"})
    assert fake.write(THING.replace("COUNT", "0")).plan().counts.added == 1


def test_a_spare_that_has_died_since_an_earlier_plan_is_not_used(fake, slow_state):
    with fake.write(THING.replace("COUNT", 'fileexists("on") ? 1 : 0')).project() as project:
        project.plan()
        (spare := psutil.Process(*started(fake))).kill()
        eventually(lambda: spare.status() == psutil.STATUS_ZOMBIE and spare.num_threads() == 1)
        (fake.path / "on").touch()
        assert project.plan().counts.added == 2
