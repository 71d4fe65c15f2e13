import pytest


@pytest.fixture
def run(cli, folder):
    """The command line in the test's folder. `NS` in an argument stands for its namespace."""
    return lambda *args, **keywords: cli(
        folder.path, *(str(each).replace("NS", folder.namespace) for each in args), **keywords
    )
