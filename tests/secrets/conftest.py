import io
import json

import pytest

from hclk8s.cli.main import run
from tests.support.commands import Result


class Session:
    """The command line, in this process. It keeps all that each command has printed."""

    def __init__(self, folder, capfd, monkeypatch):
        self.folder, self.printed, self._capfd, self._patch = folder, {}, capfd, monkeypatch
        self._given = set()

    def write(self, text, name="main.tf"):
        (self.folder.path / name).parent.mkdir(parents=True, exist_ok=True)
        self.folder.write(text, name)
        self._given.add(name)

    @property
    def not_ours(self):
        """The files that the test has written, and the saved plan, which is documented to hold secrets."""
        return {*self._given, "saved"}

    def __call__(self, *words, code=0, stdin=""):
        self._capfd.readouterr()
        self._patch.setattr("sys.stdin", io.StringIO(stdin))
        result = Result(run([f"-chdir={self.folder.path}", *words]), *self._capfd.readouterr())
        assert result.code == code, result.out + result.err
        for line in result.out.splitlines() if "-json" in words and result.out.startswith('{"') else ():
            json.loads(line)
        self.printed[f"{len(self.printed)}: {' '.join(words)}"] = result.out + result.err
        return result.out + result.err

    def plan_in_every_form(self, *flags):
        shown = self("plan", "-out=saved", "--verbose", *flags)
        for form in (["-json"], ["--format=markdown"], []):
            self("show", *form, "saved")
        return shown

    def show_in_every_form(self):
        for words in (["show"], ["show", "-json"], ["output"]):
            self(*words)
        for address in self("state", "list").splitlines():
            self("state", "show", address)


@pytest.fixture
def session(folder, kubeconfig, capfd, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    return Session(folder, capfd, monkeypatch)
