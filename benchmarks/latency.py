"""A relay that makes a server on loopback seem far away, whatever its protocol."""

import queue
import socket
import socketserver
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def _relay(source: socket.socket, sink: socket.socket, seconds: float) -> None:
    """Each piece is late by the same time, so a long message is delayed once and not once for each piece."""
    pieces: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def receive() -> None:
        with suppress(OSError):
            while piece := source.recv(1 << 20):
                pieces.put((time.monotonic() + seconds, piece))
        pieces.put((0, b""))

    threading.Thread(target=receive, daemon=True).start()
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for due, piece in iter(pieces.get, (0, b"")):
            time.sleep(max(0, due - time.monotonic()))
            sink.sendall(piece)
        sink.shutdown(socket.SHUT_WR)


@contextmanager
def delayed(port: int, seconds: float) -> Iterator[int]:
    """Gives another port, at which the same server takes that much longer to answer."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(("127.0.0.1", port)) as server:
                threading.Thread(target=_relay, args=(self.request, server, seconds), daemon=True).start()
                _relay(server, self.request, 0)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield relay.server_address[1]
        finally:
            relay.shutdown()
