"""OpenTofu and hclk8s at one backend. The state has one output, a word."""

import re
import subprocess
from contextlib import contextmanager

from hclk8s.state.encryption.sealing import UNSEALED
from hclk8s.state.model import StoredOutput
from hclk8s.state.places.backend import backend_at
from hclk8s.state.store import Store
from tests.support.commands import Cli, environment
from tests.support.stand_ins import Relay, handler_of
from tests.support.web import serving

MAIN = """
variable "word" { default = "one" }
resource "terraform_data" "a" { input = var.word }
output "word" { value = var.word }
"""


def word_in(store):
    found = store.read().outputs.get("word")
    return found and found.value


def write(store, word):
    """For a store that is locked."""
    state = store.read()
    state.outputs["word"] = StoredOutput(word)
    return store.save(state)


def save(store, word, **options):
    with store.lock("apply", **options):
        return write(store, word)


class Team:
    def __init__(self, place, folder, tofu, stack):
        self.place, self.folder, self._tofu, self._stack = place, folder, tofu, stack
        (folder / "main.tf").write_text(place.block + MAIN)

    def at(self, place):
        """The same tools, in another folder that has this block."""
        (folder := self.folder / f"folder-{len(list(self.folder.iterdir()))}").mkdir()
        return Team(place, folder, self._tofu, self._stack)

    def relayed(self):
        """A team whose requests go through a relay, and that relay."""
        upstream = re.search(r"https?://127\.0\.0\.1:\d+", repr(self.place))[0]
        relay = Relay(upstream, self.place.environ.get("SSL_CERT_FILE"))
        url = self._stack.enter_context(serving(handler_of(relay)))
        return self.at(self.place.moved(upstream, url)), relay

    def tofu(self, *words, **options):
        return self._tofu(self.folder, *words, env=self.place.environ, **options)

    def tofu_applies(self, word):
        self.tofu("apply", "-auto-approve", f"-var=word={word}")

    def tofus_word(self):
        return self.tofu("output", "-json").json()["word"]["value"]

    def tofu_forces(self, lock_id):
        command = [self._tofu.program, "force-unlock", "-force", lock_id]
        subprocess.run(command, cwd=self.folder, env=self._tofus_variables, check=True)

    @property
    def _tofus_variables(self):
        return environment(self._tofu.variables, self.place.environ)

    @contextmanager
    def tofu_asking(self):
        """An apply that holds the lock, and waits for approval."""
        command, pipes = (
            [self._tofu.program, "apply", "-no-color", "-var=word=asked"],
            dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )
        with subprocess.Popen(command, cwd=self.folder, env=self._tofus_variables, text=True, **pipes) as process:
            try:
                assert any("Only 'yes'" in line for line in process.stdout), process.stderr.read()
                yield process
            finally:
                process.communicate("no\n" if process.poll() is None else None)

    def hclk8s(self, *words):
        return Cli()(self.folder, *words, env=self.place.environ)

    def service(self):
        access = {"environ": self.place.environ}
        service = backend_at(self.place.type, self.folder, self.place.arguments, access, UNSEALED).service
        self._stack.callback(service.close)
        return service

    def store(self, workspace="default", **options):
        """Another run's view of the state."""
        return Store(self.service(), workspace, **options)
