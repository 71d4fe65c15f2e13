"""Calls to a plugin's process over gRPC."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from hclk8s.plugins.process import PluginProcess
from hclk8s.plugins.protocol.messages import message_class, method_path

_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_send_message_length", -1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.default_authority", "localhost"),
)
_SHUTDOWN_SECONDS = 2


class Channel:
    """Any thread may call. A failure of the plugin itself is raised as `PluginError`."""

    def __init__(self, process: PluginProcess) -> None:
        self.process = process
        self.version, target = process.await_start()
        self._grpc: Any = grpc.insecure_channel(target, _OPTIONS)
        threading.Thread(target=self._drain_prints, daemon=True).start()

    def call(self, method: str, **fields: Any) -> Any:
        return self.parsed(method, self.answer(method, **fields))

    def answer(self, method: str, *, is_optional: bool = False, **fields: Any) -> bytes:
        """The undecoded answer. If the method `is_optional`, a plugin that lacks it gives an empty one."""
        request = message_class(self.version, f"{method}Request")(**fields).SerializeToString()
        try:
            answer: bytes = self._grpc.unary_unary(method_path(self.version, method))(request)
        except grpc.RpcError as failure:
            if is_optional and failure.code() is grpc.StatusCode.UNIMPLEMENTED:
                return b""
            raise self.process.failure(f"It gave no answer to {method} ({failure.code().name}).") from None
        return answer

    def stream(self, method: str, **fields: Any) -> Iterator[Any]:
        """The answers of a method that gives several, as they come."""
        request = message_class(self.version, f"{method}Request")(**fields).SerializeToString()
        try:
            for answer in self._grpc.unary_stream(method_path(self.version, method))(request):
                yield self.parsed(method, answer)
        except grpc.RpcError as failure:
            raise self.process.failure(f"It gave no answer to {method} ({failure.code().name}).") from None

    def parsed(self, method: str, answer: bytes) -> Any:
        try:
            return message_class(self.version, f"{method}Response").FromString(answer)
        except DecodeError:
            raise self.process.failure(f"Its answer to {method} cannot be decoded.") from None

    def close(self) -> None:
        with suppress(grpc.RpcError):  # It usually exits before it has answered.
            self._grpc.unary_unary("/plugin.GRPCController/Shutdown")(b"", timeout=_SHUTDOWN_SECONDS)
        self._grpc.close()
        self.process.end(_SHUTDOWN_SECONDS)

    def _drain_prints(self) -> None:
        """What a plugin prints after its handshake comes through this stream, and it blocks unless that is read."""
        with suppress(grpc.RpcError, ValueError):
            for _ in self._grpc.unary_stream("/plugin.GRPCStdio/StreamStdio")(b""):
                pass
