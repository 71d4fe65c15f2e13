"""Which blocks a rehearsal really runs. Every other one is mocked."""

import socket
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from hclk8s.engine.graph.nodes import ResourceNode
from hclk8s.hcl.made_up import is_whole_document
from hclk8s.hcl.values import Value
from hclk8s.mapping.objects import dig
from hclk8s.operations.runs.native import native_provider
from hclk8s.plugins.sources import ProviderSource
from hclk8s.providers.builtin.remote_state import REMOTE_STATE

#: These only compute.
_COMPUTING = ("random", "tls", "time", "cloudinit")
#: Helm is pointed at the sandbox, and the last two have data sources that only read.
_PARTLY_REAL = (*_COMPUTING, "helm", "local", "http")
_OFFICIAL = ("hashicorp", "opentofu")
#: The arguments in which the providers that only compute take any text.
_FREE_TEXT = frozenset({"keepers", "triggers", "prefix", "input", "dns_names", "uris", "seed"})
_CHART = frozenset({"chart", "repository", "version"})


class Candidate(NamedTuple):
    """One instance of a block."""

    node: ResourceNode
    source: str
    folder: Path
    environ: Mapping[str, str]
    #: Gives an argument's value, with no marks.
    argument: Callable[[str], Value]
    #: Whether an argument rests on a made-up value.
    is_made_up: Callable[[str], bool]
    #: Whether a mock, or a stand-in, takes the place of a file that is missing.
    is_pretended_file: Callable[[str], bool]


def may_be_real(provider_type: str, source: str) -> bool:
    return bool(native_provider(provider_type)) or _official_type(source) in _PARTLY_REAL


def is_real(block: Candidate) -> bool:
    node, provider = block.node, _official_type(block.source)
    written = node.resource.body.attributes.keys()
    if node.address.type == REMOTE_STATE:
        return _is_local_state(block)
    if native_provider(node.provider_type, node.address):
        return not any(_is_whole_manifest_made_up(block, name) for name in written & {"yaml_body", "manifest"})
    if node.address.mode == "data" and provider in ("http", "tls") and "url" in written:
        return block.argument("method") in (None, "GET", "HEAD") and _is_reachable(block)
    if provider == "local":
        name = block.argument("filename") if node.address.mode == "data" else None
        is_read = node.address.mode == "data" and node.address.type in ("local_file", "local_sensitive_file")
        return is_read and not (isinstance(name, str) and block.is_pretended_file(name))
    if provider == "helm":
        return not any(map(block.is_made_up, written & _CHART))
    is_computed = provider in _COMPUTING and node.address.type != "time_sleep"
    return is_computed and not any(map(block.is_made_up, written - _FREE_TEXT))


def _official_type(source: str) -> str:
    """Anyone may publish a provider named "random", so another's is not known to be harmless."""
    parts = ProviderSource.split(source)
    return parts.type if parts.namespace in _OFFICIAL else ""


def _is_local_state(block: Candidate) -> bool:
    path = dig(block.argument("config"), "path")
    folder = (block.folder / path).parent if isinstance(path, str) else None
    return block.argument("backend") == "local" and bool(folder and any(folder.glob("*state*")))


def _is_whole_manifest_made_up(block: Candidate, name: str) -> bool:
    return block.is_made_up(name) and is_whole_document(block.argument(name))


def _is_reachable(block: Candidate) -> bool:
    """With no network, or outside the company's, a rehearsal cannot have the answer."""
    url = block.argument("url")
    if not isinstance(url, str):
        return True
    has_proxy = any(block.environ.get(name) for name in ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"))
    return not block.is_made_up("url") and (has_proxy or _has_route(url))


@cache
def _has_route(url: str) -> bool:
    """Connecting a datagram socket sends nothing. An address that is malformed is left for the plugin to refuse."""
    try:
        host = urlsplit(url).hostname
        for family, kind, _, _, address in socket.getaddrinfo(host, 443, type=socket.SOCK_DGRAM) if host else ():
            with socket.socket(family, kind) as probe:
                if probe.connect_ex(address) == 0:
                    return True
    except ValueError:
        return True
    except OSError:
        return False
    return not host
