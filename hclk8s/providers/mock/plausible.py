"""A rehearsal's made-up values. Where a name tells what sort of value it is, the value passes for one."""

import base64
import hashlib
import re
import uuid
from collections.abc import Callable, Mapping
from typing import NamedTuple

from msgspec import Struct

from hclk8s.hcl.made_up import made_up_text, open_value
from hclk8s.hcl.types import ANY, BOOL, NUMBER, STRING, ListType, MapType, ObjectType, SetType, TupleType, Type
from hclk8s.hcl.values import ListValue, Value, ValuePath
from hclk8s.plugins.schema import Member

#: Made-up values agree with these arguments of the provider block, or of the block itself.
FOLLOWED_ARGUMENTS = ("region", "location", "zone", "project")


class _Cloud(NamedTuple):
    region: str
    zone: str


_CLOUDS = {
    "aws": _Cloud("us-east-1", "{region}{letter}"),
    "google": _Cloud("us-central1", "{region}-{letter}"),
    "azurerm": _Cloud("eastus", "{ordinal}"),
}
#: No name under `invalid` can ever be resolved.
_DOMAIN, _ACCOUNT = "mock.invalid", "123456789012"
#: The first pattern that is found in "TYPE.PATH" decides. In its template, {n} is a number from 1 to 254.
_TEXTS = {
    r"aws_region\.(name|id)$|region$|location$": "{region}",
    r"(dns|hosted|route53)_zone(_name)?$": "{word}." + _DOMAIN,
    r"_zones\.names$|[._](zones?|azs)$": "{zone}",
    r"google_(project|client_config)\.project_id$|\.project$": "{project}",
    r"(aws_\w+\.(account|owner)|aws_account)_id$|aws_caller_identity\.id$|google_project\.number$": _ACCOUNT,
    r"partition$": "aws",
    r"dns_suffix$": "amazonaws.com",
    r"[._]arns?$": "arn:aws:{service}:{region}:" + _ACCOUNT + ":{kind}/{word}",
    r"aws_\w+\.\w*(json|policy)$": '{{"Version":"2012-10-17","Statement":[]}}',
    r"\.(rendered|response_body|body|content)$|(yaml|manifest|[._]values)$": "# {word}\n",
    r"(certificate_authority[._]data|base64\w*|b64\w*|ca_certificate|client_certificate|client_key)$": "{base64}",
    r"ipv6_cidr\w*$": "2001:db8:{n}::/56",
    r"(cidr\w*|address_prefix\w*|address_space|ip_ranges?|source_ranges?)$": "10.{n}.0.0/16",
    r"([._]ips?|ip_address(es)?|ipv4\w*|compute_\w*address\.address)$": "192.0.2.{n}",
    r"(repository_url|login_server)$": "registry." + _DOMAIN + "/{word}",
    r"(db|rds|cache)\w*\..*endpoint$": "{word}." + _DOMAIN,
    r"(url|uri|endpoint|issuer|self_link)s?$": "https://{word}." + _DOMAIN,
    r"email(_address)?$": "{word}@" + _DOMAIN,
    r"(host|hostname|fqdn|domain|domain_name|dns|dns_name|address|name_server)s?$": "{word}." + _DOMAIN,
    r"(tenant|client|principal|object|subscription|application)_id$|uuid$": "{uuid}",
    r"(sha1_fingerprint|thumbprint)$": "{sha1}",
    r"version$": "1.0.0",
    r"(_at|_date|_time|timestamp)$": "2020-01-01T00:00:00Z",
    r"(storage|disk|volume|pvc|memory)(_size|_limit|_request)?$": "1Gi",
    r"cpu(_limit|_request)?$": "500m",
    r"[._](schedule|cron)$": "0 0 * * *",
    r"[._]port$": "443",
    r"service_type$": "ClusterIP",
    r"pull_policy$": "IfNotPresent",
    r"access_modes?$": "ReadWriteOnce",
    r"(\.|(ingress|mount|check|probe)_)path$": "/{word}",
    r"docker_?(config|cfg)_?(json)?$": '{{"auths":{{"{word}.' + _DOMAIN + '":{{}}}}}}',
}
_NUMBERS = {r"port$": 443, r"(timeout|seconds)$": 300, r"length$": 16}
_LISTS = re.compile(r"(_ids|_arns|subnets|zones|azs|cidrs|_blocks|names)$")
#: Enough for a folder that spreads over three zones.
_LIST_LENGTH = 3


class Inventor(Struct, frozen=True):
    """Makes up the values of one instance or variable. They are the same for the same seed."""

    seed: str
    #: A resource type, or just a provider's name.
    type_name: str
    followed: Mapping[str, str]
    #: Each text is added to this, with whether it is open.
    invented: dict[str, bool]

    def attribute(
        self, path: ValuePath, member: Member, *, is_used: Callable[[ValuePath], bool], is_managed: bool
    ) -> Value:
        """A map that nothing looks into is left empty, and so is such a list that the block could have set."""
        if isinstance(member.type, MapType) and not is_used(path):
            return {}
        if isinstance(member.type, ListType | SetType) and member.optional and is_managed and not is_used(path):
            return []
        return self.value(member.type, path)

    def value(self, of: Type, path: ValuePath, index: int = 0) -> Value:
        name = str(path[-1])
        if isinstance(of, ObjectType):
            return {
                each: self.value(inner, (*path, each))
                for each, inner in of.attributes.items()
                if each not in of.optional or not self._is_variable
            }
        if isinstance(of, TupleType):
            return [self.value(each, path, at) for at, each in enumerate(of.elements)]
        if isinstance(of, ListType | SetType):
            return [self.value(of.element, path, at) for at in range(_LIST_LENGTH if of.element is STRING else 1)]
        if isinstance(of, MapType):
            return {made_up_text(self.seed, path): self.value(of.element, (*path, "value"))}
        if of is ANY and _LISTS.search(name):
            return ListValue((self._text(path, at, is_open=True) for at in range(_LIST_LENGTH)), STRING)
        if of is NUMBER:
            return next((number for pattern, number in _NUMBERS.items() if re.search(pattern, name)), 1)
        return False if of is BOOL else self._text(path, index, is_open=of is ANY)

    @property
    def _is_variable(self) -> bool:
        """A variable's optional attributes have defaults."""
        return self.seed == "var"

    def _text(self, path: ValuePath, index: int, *, is_open: bool) -> str:
        digest = hashlib.sha256(repr((self.seed, path, index)).encode())
        word = (open_value if is_open else made_up_text)(self.seed, path, index)
        provider, service, *kind = f"{self.type_name}__".split("_")
        name = ".".join(map(str, (self.type_name, *path)))
        cloud, letter = _CLOUDS.get(provider, _CLOUDS["aws"]), "abc"[index % 3]
        region = self.followed.get("region") or self.followed.get("location") or cloud.region
        zone = cloud.zone.format(region=region, letter=letter, ordinal=index + 1)
        text = next((text for pattern, text in _TEXTS.items() if re.search(pattern, name)), "{word}").format(
            word=word,
            n=digest.digest()[0] % 254 + 1,
            region=region,
            zone=self.followed.get("zone", zone) if name.endswith("zone") else zone,
            project=self.followed.get("project", word),
            service=service or "iam",
            kind="-".join(filter(None, kind)) or service or "role",
            base64=base64.b64encode(word.encode()).decode(),
            uuid=uuid.UUID(bytes=digest.digest()[:16], version=4),
            sha1=digest.hexdigest()[:40],
        )
        text = text.replace(f"arn:aws:iam:{region}:", "arn:aws:iam::")
        if text not in self.followed.values():
            self.invented[text] = is_open or self.invented.get(text, False)
        return text
