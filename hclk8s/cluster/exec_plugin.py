"""Running a credential plugin, such as `aws eks get-token`.

The Python client's runner swallows failures, has no timeout, ignores `interactiveMode` and writes keys to disk.
"""

import base64
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from hclk8s.base.redaction import Redactor
from hclk8s.cluster.kubeconfig import Entry
from hclk8s.cluster.tls import KeyPair, read_pem
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.mapping.objects import dig

#: Long enough for a login in a browser.
_TIMEOUT = 300


class Issued(NamedTuple):
    token: str
    pair: KeyPair | None
    #: Seconds since the epoch, if the plugin named a time.
    expiry: float | None


def run_plugin(plugin: Entry, cluster: Entry, folder: Path, environ: Mapping[str, str], redactor: Redactor) -> Issued:
    if not plugin.get("command") or not plugin.get("apiVersion"):
        raise error("Invalid exec credential plugin", "It needs a command and an API version.")
    mode = plugin.get("interactiveMode", "IfAvailable")
    interactive = mode != "Never" and sys.stdin is not None and sys.stdin.isatty()
    if mode == "Always" and not interactive:
        raise _failed(plugin, "Its interactiveMode is Always, and standard input is not a terminal.")
    spec: dict[str, Any] = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = _cluster_information(cluster)
    request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    variables = {str(each["name"]): str(each.get("value") or "") for each in plugin.get("env", ())}
    try:
        with _echoed(redactor) as (errors, said):
            finished = subprocess.run(
                [plugin["command"], *map(str, plugin.get("args", ()))],
                cwd=folder,
                env={**environ, **variables, "KUBERNETES_EXEC_INFO": orjson.dumps(request).decode()},
                stdin=None if interactive else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=None if interactive else errors,
                timeout=_TIMEOUT,
            )
    except subprocess.TimeoutExpired:
        raise _failed(plugin, f"It did not finish in {_TIMEOUT} seconds.") from None
    except (OSError, ValueError) as failure:
        why = failure.strerror if isinstance(failure, OSError) else failure
        raise _failed(plugin, f"It could not be started: {why}. {plugin.get('installHint', '')}") from None
    if finished.returncode:
        raise _failed(plugin, f"It exited with status {finished.returncode}.\n{''.join(said)}")
    return _issued(plugin, finished.stdout)


@contextmanager
def _echoed(redactor: Redactor) -> Iterator[tuple[int, list[str]]]:
    """A descriptor whose lines are shown at once, since a plugin may ask for a login there, and kept for an error."""
    said, (reading, writing) = list[str](), os.pipe()

    def echo() -> None:
        with open(reading, encoding="utf-8", errors="replace") as lines:
            for line in lines:
                said.append(line)
                print("".join(filter(str.isprintable, redactor.scrub(line))), file=sys.stderr, flush=True)

    (thread := threading.Thread(target=echo, daemon=True)).start()
    try:
        yield writing, said
    finally:
        os.close(writing)
        thread.join(1)  # A browser that the plugin has opened may hold the pipe open.


def _failed(plugin: Entry, why: str) -> DiagnosticError:
    return error(f'The credential plugin "{plugin["command"]}" failed', why.strip())


def _cluster_information(cluster: Entry) -> Entry:
    shared = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url")
    information = {key: cluster[key] for key in shared if key in cluster}
    if authority := read_pem(cluster, "certificate-authority"):
        information["certificate-authority-data"] = base64.b64encode(authority).decode()
    for extension in cluster.get("extensions", ()):
        if dig(extension, "name") == "client.authentication.k8s.io/exec":
            information["config"] = extension.get("extension")
    return information


def _issued(plugin: Entry, output: bytes) -> Issued:
    """No message here quotes the output, which holds the credential."""
    try:
        answer = orjson.loads(output)
    except orjson.JSONDecodeError:
        raise _failed(plugin, "What it printed is not JSON.") from None
    if dig(answer, "kind") != "ExecCredential" or answer.get("apiVersion") != plugin["apiVersion"]:
        raise _failed(plugin, f"What it printed is not an ExecCredential of {plugin['apiVersion']}.")
    token, certificate, key, expires = (
        str(dig(answer, "status", name) or "")
        for name in ("token", "clientCertificateData", "clientKeyData", "expirationTimestamp")
    )
    pair = KeyPair(certificate.encode(), key.encode()) if certificate and key else None
    if not token and not pair:
        raise _failed(plugin, "It returned neither a token nor a certificate with its key.")
    try:
        return Issued(token, pair, datetime.fromisoformat(expires).timestamp() if expires else None)
    except ValueError:
        raise _failed(plugin, "Its expirationTimestamp is not an RFC 3339 time.") from None
