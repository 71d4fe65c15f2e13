"""Made-up addresses, worked out from an object's UID so that none needs remembering."""

import zlib
from ipaddress import IPv4Network

from hclk8s.mapping.objects import ApiObject

LOAD_BALANCERS = IPv4Network("127.78.0.0/16")
# Endpoints may not be on loopback. This range is reserved for tests (RFC 2544), and the sandbox never dials it.
PODS = IPv4Network("198.18.0.0/15")


def address_in(network: IPv4Network, api_object: ApiObject) -> str:
    return str(network[1 + zlib.crc32(api_object["metadata"]["uid"].encode()) % (network.num_addresses - 2)])
