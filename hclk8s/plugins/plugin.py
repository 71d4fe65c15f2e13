"""One installed plugin: its schema, which is cached, and new processes of it."""

from __future__ import annotations

import hashlib
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hclk8s.base.caches import read_cache, write_cache
from hclk8s.hcl.plain import dump_value
from hclk8s.hcl.values import Value
from hclk8s.plugins.process import Launch, PluginProcess
from hclk8s.plugins.schema import PluginSchema
from hclk8s.plugins.sources import ProviderSource

if TYPE_CHECKING:
    from hclk8s.plugins.client import Client, Problem
    from hclk8s.plugins.protocol.channel import Channel

#: Checking a provider block takes the aws plugin seconds. A block that passed so slowly is remembered.
_SLOW_SECONDS = 1


class Plugin:
    """`digest` is the hash of its package, and names all that is cached about it. With none, nothing is cached."""

    def __init__(self, source: ProviderSource, version: str, executable: Path, digest: str, launch: Launch) -> None:
        self.source, self.version = source, version
        self._executable, self._digest, self._launch = executable, digest, launch
        self._lock = threading.RLock()
        self._schema: PluginSchema | None = None
        self._unconfigured: Client | None = None
        #: A process that has been started and has no user yet.
        self._spare: PluginProcess | None = None

    @property
    def schema(self) -> PluginSchema:
        return self._cached_schema() or self.unconfigured.schema

    @property
    def unconfigured(self) -> Client:
        """A process for what needs no provider block: validating, and calling functions."""
        with self._lock:
            self._unconfigured = self._unconfigured or self.start()
            return self._unconfigured

    def start_spare(self) -> None:
        """Have a process under way for the next `start`."""
        with self._lock:
            self._spare = self._spare or PluginProcess(str(self.source), self._executable, self._launch)

    def start(self, environ: Mapping[str, str] | None = None) -> Client:
        """A new process, which the caller closes. It has the project's environment, unless another is given."""
        launch = self._launch if environ is None else self._launch._replace(environ=environ)
        process = self._spare_for(launch) or PluginProcess(str(self.source), self._executable, launch)
        # Importing gRPC takes about as long as a small plugin takes to start, so it comes second.
        from hclk8s.plugins.client import Client
        from hclk8s.plugins.protocol.channel import Channel

        channel = Channel(process)
        try:
            with self._lock:
                schema = self._cached_schema()
                return Client(channel, schema if schema and schema.is_optional else self._ask_for_schema(channel))
        except BaseException:
            channel.close()
            raise

    def validate_configuration(self, client: Client, config: Value) -> Sequence[Problem]:
        passed = read_cache("plugins", f"{self._digest} passed") if self._digest else None
        if passed and self._fingerprint(config) in passed.split():
            return ()
        began = time.monotonic()
        problems = client.validate_configuration(config)
        if self._digest and not problems and time.monotonic() - began > _SLOW_SECONDS:
            write_cache(
                "plugins",
                f"{self._digest} passed",
                b" ".join([*(passed or b"").split()[-200:], self._fingerprint(config)]),
            )
        return problems

    def close(self) -> None:
        if self._spare:
            self._spare.end(patience=0)
        if self._unconfigured:
            self._unconfigured.close()

    def _spare_for(self, launch: Launch) -> PluginProcess | None:
        """The spare, if it suits. One that does not is ended, as it may have been idle since an earlier plan."""
        with self._lock:
            spare, self._spare = self._spare, None
        if spare is None or (spare.is_running and spare.environ == dict(launch.environ)):
            return spare
        spare.end(patience=0)
        return None

    def _fingerprint(self, config: Value) -> bytes:
        """A slow hash, since a provider block may hold credentials."""
        text = repr(dump_value(config)).encode()
        return hashlib.scrypt(text, salt=self._digest.encode(), n=2**12, r=8, p=1, dklen=16).hex().encode()

    def _cached_schema(self) -> PluginSchema | None:
        with self._lock:
            if self._schema is None and self._digest:
                content, identities = (
                    read_cache("plugins", f"{self._digest} {part}") for part in ("schema", "identities")
                )
                if content and identities is not None:
                    from hclk8s.plugins.protocol.schemas import read_schema

                    self._schema = read_schema(content[0], content[1:], identities)
            return self._schema

    def _ask_for_schema(self, channel: Channel) -> PluginSchema:
        from hclk8s.plugins.protocol.schemas import read_schema

        content = channel.answer("GetProviderSchema")
        if refusals := [each for each in channel.parsed("GetProviderSchema", content).problems if each.severity == 1]:
            raise channel.process.failure(f"It cannot give its schema: {refusals[0].summary}. {refusals[0].detail}")
        if self._schema is None:
            identities = channel.answer("GetResourceIdentitySchemas", is_optional=True)
            channel.parsed("GetResourceIdentitySchemas", identities)
            self._schema = read_schema(channel.version, content, identities)
            if self._digest:
                write_cache("plugins", f"{self._digest} identities", identities)
                write_cache("plugins", f"{self._digest} schema", bytes([channel.version]) + content)
        return self._schema
