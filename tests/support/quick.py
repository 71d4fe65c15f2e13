"""The plugin behind `--quick`: only the tests that need no cluster, plugin, peer or server."""

import pytest

from hclk8s.sandbox.toolsets import Toolset

#: Every fixture that gives one of those is among these, or asks for one of these.
_SLOW_FIXTURES = frozenset({"sandbox", "_second_sandbox", "unstarted_sandbox", "new_place", "fake_plugins"})


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[each for each in items if _SLOW_FIXTURES & {*each.fixturenames}])
    items[:] = [each for each in items if not _SLOW_FIXTURES & {*each.fixturenames}]


@pytest.fixture(scope="session", autouse=True)
def _no_programs():
    """Skip a test that reaches for a program, such as a cluster's, only once it runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Toolset, "prefix", property(lambda tools: pytest.skip(f"it needs {tools.name}")))
        yield
