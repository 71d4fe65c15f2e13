"""Functions on IP address prefixes."""

from __future__ import annotations

import re
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network

from hclk8s.hcl.calls import CallError
from hclk8s.hcl.functions.family import Family, whole
from hclk8s.hcl.types import BOOL, NUMBER, STRING, ListType
from hclk8s.hcl.values import ListValue, Value

FAMILY = Family()

Network = IPv4Network | IPv6Network

_PREFIX = re.compile(r"[0-9A-Fa-f:.]+/[0-9]+")
# Terraform reads "010" as ten, where ipaddress refuses it.
_LEADING_ZEROS = re.compile(r"(?<![0-9A-Fa-f])0+(?=[0-9A-Fa-f])")


def _network(text: str, argument: int = 0) -> Network:
    if _PREFIX.fullmatch(text):
        try:
            return ip_network(_LEADING_ZEROS.sub("", text), strict=False)
        except ValueError:
            pass
    raise CallError('not an address prefix in CIDR notation such as "10.0.0.0/16"', argument, quoting=f'"{text}"')


def _address(network: Network, offset: int) -> str:
    address = network[offset]
    return str(address.ipv4_mapped or address) if isinstance(address, IPv6Address) else str(address)


def _extended_length(network: Network, newbits: Value, argument: int) -> int:
    length = network.prefixlen + whole(newbits, argument)
    if not network.prefixlen <= length <= network.max_prefixlen:
        raise CallError(f"a prefix can only be extended, and to {network.max_prefixlen} bits at most", argument)
    return length


@FAMILY.define(STRING, NUMBER, returns=STRING)
def cidrhost(prefix: str, hostnum: Value) -> str:
    network = _network(prefix)
    if not isinstance(hostnum, int) or not -network.num_addresses <= hostnum < network.num_addresses:
        raise CallError("the prefix has no host with this number", 1)
    return _address(network, hostnum)


@FAMILY.define(STRING, returns=STRING)
def cidrnetmask(prefix: str) -> str:
    netmask = _network(prefix).netmask
    if not isinstance(netmask, IPv4Address):
        raise CallError("IPv6 addresses cannot have a netmask", 0)
    return str(netmask)


@FAMILY.define(STRING, NUMBER, NUMBER, returns=STRING)
def cidrsubnet(prefix: str, newbits: Value, netnum: Value) -> str:
    network = _network(prefix)
    length = _extended_length(network, newbits, 1)
    if not isinstance(netnum, int) or not 0 <= netnum < 2**newbits:
        raise CallError("the new bits do not accommodate a subnet with this number", 2)
    return f"{_address(network, netnum << (network.max_prefixlen - length))}/{length}"


@FAMILY.define(STRING, NUMBER, returns=ListType(STRING))
def cidrsubnets(prefix: str, *newbits: Value) -> Value:
    network = _network(prefix)
    subnets, free = ListValue([], STRING), 0
    for argument, bits in enumerate(newbits, 1):
        if bits < 1:
            raise CallError("must extend the prefix by at least one bit", argument)
        length = _extended_length(network, bits, argument)
        size = 1 << (network.max_prefixlen - length)
        start = free + -free % size
        free = start + size
        if free > network.num_addresses:
            raise CallError("not enough address space remains for this subnet", argument)
        subnets.append(f"{_address(network, start)}/{length}")
    return subnets


@FAMILY.define(STRING, STRING, returns=BOOL)
def cidrcontains(containing_prefix: str, contained_ip_or_prefix: str) -> bool:
    text = contained_ip_or_prefix
    outer, inner = _network(containing_prefix), _network(text if "/" in text else _host_prefix(text), 1)
    if outer.version != inner.version:
        raise CallError("address family mismatch: one argument is IPv4 and the other IPv6")
    return inner.network_address in outer and inner.broadcast_address in outer


def _host_prefix(address: str) -> str:
    return f"{address}/{128 if ':' in address else 32}"
