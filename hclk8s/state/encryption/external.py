"""Programs that give keys, or that seal and open, by OpenTofu's protocols for `external`."""

import base64
import json
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from hclk8s.hcl.diagnostics import error

T = TypeVar("T")
_SECONDS = 60


class Keys(NamedTuple):
    encryption_key: bytes
    decryption_key: bytes
    #: What the program wants to be told when it is asked for this key again.
    data: Any


class Command(NamedTuple):
    #: The block's address, for messages. Neither the arguments nor the output are shown, since they may hold a key.
    name: str
    words: Sequence[str]
    folder: Path
    environ: Mapping[str, str]

    def ask_for_keys(self, data: Any) -> Keys:
        def read(reply: Any) -> Keys:
            keys = (base64.b64decode(reply["keys"].get(name) or "") for name in ("encryption_key", "decryption_key"))
            return Keys(next(keys), next(keys), (reply.get("meta") or {}).get("external_data"))

        return self._ask("OpenTofu-External-Key-Provider", None if data is None else {"external_data": data}, read)

    def transform(self, key: bytes, payload: bytes) -> bytes:
        request = {name: base64.b64encode(each).decode() for name, each in (("key", key), ("payload", payload)) if each}
        return self._ask(
            "OpenTofu-External-Encryption-Method", request, lambda reply: base64.b64decode(reply["payload"])
        )

    def _ask(self, magic: str, request: object, read: Callable[[Any], T]) -> T:
        try:
            output = subprocess.check_output(
                self.words,
                input=json.dumps(request).encode(),
                stderr=subprocess.DEVNULL,
                cwd=self.folder,
                env=self.environ,
                timeout=_SECONDS,
            )
            header, _, reply = output.partition(b"\n")
            if json.loads(header).items() >= {"magic": magic, "version": 1}.items():
                return read(json.loads(reply))
            cause = f"does not begin with the header of {magic}, version 1"
        except subprocess.CalledProcessError as failure:
            cause = f"ended with exit code {failure.returncode}. Run it by hand to see why"
        except subprocess.TimeoutExpired:
            cause = f"did not end within {_SECONDS} s"
        except OSError as failure:
            cause = f"cannot be run: {failure.strerror}"
        except (ValueError, LookupError, TypeError, AttributeError):
            cause = "gave an answer that does not follow the protocol"
        raise error("An encryption command failed", f"The command of {self.name} {cause}.")
