"""A rehearsal's made-up values. Where a name tells what sort of value it is, the value passes for one."""

import base64
import hashlib
import re
import uuid
from collections.abc import Callable, Iterable

from hclk8s.config.addresses import InstanceAddress
from hclk8s.hcl.types import ANY, BOOL, NUMBER, STRING, ListType, MapType, ObjectType, SetType, Type
from hclk8s.hcl.values import Value, ValuePath
from hclk8s.plugins.schema import Member
from hclk8s.providers.mock.filling import Invent

#: Every made-up host name ends so. No name under `invalid` can ever be resolved.
MOCK_DOMAIN = "mock.invalid"
_ACCOUNT, _REGION = "123456789012", "us-east-1"
_POLICY = '{"Version":"2012-10-17","Statement":[]}'
#: The first pattern that is found in "TYPE.PATH" decides. In its template, {n} is a number from 1 to 254.
_TEXTS = {
    r"aws_region\.(name|id)$|region$|location$": _REGION,
    r"availability_zones\.names$|zones?$": _REGION + "{letter}",
    r"(account|owner)_id$|aws_caller_identity\.id$": _ACCOUNT,
    r"partition$": "aws",
    r"dns_suffix$": "amazonaws.com",
    r"[._]arns?$": "arn:aws:{service}:" + f"{_REGION}:{_ACCOUNT}" + ":{kind}/{word}",
    r"(json|policy)$": _POLICY.replace("{", "{{").replace("}", "}}"),
    r"(certificate_authority\.data|base64\w*|b64\w*|ca_certificate|client_certificate|client_key)$": "{base64}",
    r"ipv6_cidr\w*$": "2001:db8:{n}::/56",
    r"(cidr\w*|address_prefix\w*|address_space)$": "10.{n}.0.0/16",
    r"([._]ips?|ip_address(es)?|ipv4\w*|compute_\w*address\.address)$": "192.0.2.{n}",
    r"(repository_url|login_server)$": "registry." + MOCK_DOMAIN + "/{word}",
    r"(db|rds|cache)\w*\..*endpoint$": "{word}." + MOCK_DOMAIN,
    r"(url|uri|endpoint|issuer|self_link)s?$": "https://{word}." + MOCK_DOMAIN,
    r"(host|hostname|fqdn|domain|domain_name|dns|dns_name|address|name_server)s?$": "{word}." + MOCK_DOMAIN,
    r"email$": "{word}@" + MOCK_DOMAIN,
    r"(tenant|client|principal|object|subscription|application)_id$|uuid$": "{uuid}",
    r"(sha1_fingerprint|thumbprint)$": "{sha1}",
    r"version$": "1.0",
    r"(_at|_date|_time|timestamp)$": "2020-01-01T00:00:00Z",
}
#: Enough for a folder that spreads over three zones.
_LIST_LENGTH = 3


def plausible_values(address: InstanceAddress, keys_of: Callable[[str], Iterable[str]]) -> Invent:
    """`keys_of` gives the keys that the configuration takes from an attribute which is a map or has no fixed type."""

    def value(of: Type, path: ValuePath, index: int = 0) -> Value:
        name = str(path[-1])
        if isinstance(of, ObjectType):
            return {each: value(inner, (*path, each)) for each, inner in of.attributes.items()}
        if isinstance(of, ListType | SetType):
            return [value(of.element, path, each) for each in range(_LIST_LENGTH if of.element is STRING else 1)]
        if isinstance(of, MapType) or (of is ANY and len(path) == 1):
            keys = keys_of(name) if len(path) == 1 else ()
            return {key: value(of.element if isinstance(of, MapType) else ANY, (*path, key)) for key in keys}
        if of is ANY and re.search(r"(_ids|_arns|subnets|zones|cidrs|_blocks|names)$", name):
            return value(ListType(STRING), path)
        if of is NUMBER:
            return 443 if name.endswith("port") else 1
        return False if of is BOOL else _text(address, path, index)

    def invent(path: ValuePath, member: Member) -> Value:
        # A collection that the block could have set, and did not, is most likely empty.
        is_unset = member.optional and address.mode == "managed" and isinstance(member.type, ListType | SetType)
        return [] if is_unset else value(member.type, path)

    return invent


def _text(address: InstanceAddress, path: ValuePath, index: int) -> str:
    digest, (_, service, *kind) = (
        hashlib.sha256(repr((str(address), path, index)).encode()),
        f"{address.type}_".split("_"),
    )
    word, name = f"mock-{digest.hexdigest()[:8]}", ".".join(map(str, (address.type, *path)))
    template = next((text for pattern, text in _TEXTS.items() if re.search(pattern, name)), "{word}")
    text = template.format(
        word=word,
        n=digest.digest()[0] % 254 + 1,
        letter="abc"[index],
        service=service,
        kind="-".join(filter(None, kind)) or service,
        base64=base64.b64encode(word.encode()).decode(),
        uuid=uuid.UUID(bytes=digest.digest()[:16], version=4),
        sha1=digest.hexdigest()[:40],
    )
    return text.replace(f"arn:aws:iam:{_REGION}:", "arn:aws:iam::")
