"""Choosing the sandbox's ports on loopback, and remembering them."""

from __future__ import annotations

import json
import socket
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from hclk8s.base.files import replace_file

LOOPBACK = "127.0.0.1"


class Ports(NamedTuple):
    api: int
    etcd: int
    etcd_peer: int

    @classmethod
    def choose(cls) -> Ports:
        with ExitStack() as stack:
            listeners = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in cls._fields]
            return cls(*(listener.getsockname()[1] for listener in listeners))

    @classmethod
    def read(cls, path: Path) -> Ports | None:
        try:
            return cls(*map(int, json.loads(path.read_bytes())))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def write(self, path: Path) -> None:
        replace_file(path, json.dumps(self).encode())


def url_of(port: int) -> str:
    return f"https://{LOOPBACK}:{port}"


def is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True
