"""From a provider block to a client. Importing this module is cheap; `connect` pays for the Kubernetes client."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hclk8s.base.redaction import Redactor
from hclk8s.cluster.arguments import with_variables
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.light_import import defer_client_packages
from hclk8s.cluster.retries import Patience
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.trees import texts_in

_SECRET_ARGUMENTS = ("token", "password", "client_key")


def connect(
    arguments: Mapping[str, Any],
    *,
    folder: Path,
    kubeconfig: str | None = None,
    context: str | None = None,
    environ: Mapping[str, str],
    log: Callable[[str], None] | None = None,
    provider_type: str = "kubernetes",
    redactor: Redactor | None = None,
) -> Cluster:
    """Makes no request and runs no plugin. `kubeconfig` and `context` replace the arguments and `KUBE_*` variables."""
    defer_client_packages()
    from hclk8s.cluster.credentials import Credentials, impersonation_headers
    from hclk8s.cluster.route import Route
    from hclk8s.cluster.target import choose_target
    from hclk8s.cluster.transport import Transport

    if kubeconfig or context:
        settings: Mapping[str, Any] = {"config_path": kubeconfig and str(kubeconfig), "config_context": context}
    else:
        settings = with_variables(arguments, environ, provider_type)
    target = choose_target(settings, folder, environ)
    route = Route(target, environ)
    redactor = redactor or Redactor()
    redactor.learn(texts_in([settings.get(name) for name in _SECRET_ARGUMENTS]))
    # Every run names these, though a cloud's provider may call them sensitive.
    redactor.learn_names([route.server, target.context])
    credentials = Credentials(target, folder, environ, redactor) if route.is_private else None
    transport = Transport(route, credentials, impersonation_headers(target.user), _patience(environ), log, redactor)
    return Cluster(transport, target.context, target.namespace)


def _patience(environ: Mapping[str, str]) -> Patience:
    """`HCLK8S_REQUEST_TIMEOUT` sets the wait for one answer, and scales the time spent on retries with it."""
    usual = Patience()
    if not (text := environ.get("HCLK8S_REQUEST_TIMEOUT")):
        return usual
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 3600:
        raise error("Invalid HCLK8S_REQUEST_TIMEOUT", "It must be a number of seconds, above 0 and at most 3600.")
    scale = seconds / usual.answer
    return Patience(seconds, seconds, usual.stranger, usual.outage * scale, usual.failure * scale)
