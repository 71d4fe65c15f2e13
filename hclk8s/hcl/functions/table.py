"""Every function by name. A family's module is imported when one of its functions is first looked up."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from types import MappingProxyType

from hclk8s.hcl.calls import Function
from hclk8s.hcl.functions.family import Family, Run

# `try`, `can` and `convert` are absent: they take expressions, not values, so they belong to the evaluator.
_FAMILIES = {
    "arithmetic": "abs ceil floor log max min parseint pow range signum sum",
    "assumptions": "assumeequal assumenotnull assumestringprefix assumelistlength assumelistlengthmax"
    " assumelistlengthmin assumemaplength assumemaplengthmax assumemaplengthmin assumesetlength assumesetlengthmax"
    " assumesetlengthmin",
    "casts": "ephemeralasnull issensitive nonsensitive sensitive tobool tolist tomap tonumber toset tostring",
    "digests": "base64sha256 base64sha512 filebase64sha256 filebase64sha512 filemd5 filesha1 filesha256 filesha512"
    " md5 sha1 sha256 sha512 uuid uuidv5",
    "encodings": "base64decode base64encode base64gunzip base64gzip csvdecode textdecodebase64 textencodebase64"
    " urldecode urlencode",
    "filesystem": "abspath basename dirname file filebase64 fileexists fileset pathexpand",
    "formatting": "format formatlist",
    "json_text": "jsondecode jsonencode",
    "maps": "keys lookup merge transpose values zipmap",
    "networks": "cidrcontains cidrhost cidrnetmask cidrsubnet cidrsubnets",
    "passwords": "bcrypt rsadecrypt",
    "patterns": "regex regexall replace",
    "sequences": "alltrue anytrue chunklist coalesce coalescelist compact concat contains distinct element flatten"
    " index length matchkeys one reverse slice sort",
    "sets": "setintersection setproduct setsubtract setunion",
    "strings": "chomp endswith indent join lower split startswith strcontains strrev substr title trim trimprefix"
    " trimspace trimsuffix upper",
    "templates": "templatefile templatestring",
    "tfvars": "provider::terraform::decode_tfvars provider::terraform::encode_expr provider::terraform::encode_tfvars",
    "times": "formatdate plantimestamp timeadd timecmp timestamp",
    "yaml_text": "yamldecode yamlencode",
}
_FAMILY_OF = {name: family for family, names in _FAMILIES.items() for name in names.split()}
_CORE = "core::"


class _Table(Mapping[str, Function]):
    def __init__(self, folder: Path, applying: bool, plan_time: str, extra: Mapping[str, Function]) -> None:
        self._run = Run(folder, applying, plan_time, self)
        self._extra = extra
        self._loaded: dict[str, Function] = {}

    def __getitem__(self, name: str) -> Function:
        if name not in self._loaded:
            self._loaded[name] = self._extra[name] if name in self._extra else self._load(name)
        return self._loaded[name]

    def _load(self, name: str) -> Function:
        name = name.removeprefix(_CORE)
        family: Family = import_module(f"{__package__}.{_FAMILY_OF[name]}").FAMILY
        return family.function(name, self._run)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*_FAMILY_OF, *self._extra]))

    def __len__(self) -> int:
        return len({*_FAMILY_OF, *self._extra})


def standard_functions(
    folder: Path, *, applying: bool, plan_time: str, extra: Mapping[str, Function] = MappingProxyType({})
) -> Mapping[str, Function]:
    """The built-in functions, each also under `core::NAME`, and `extra`.

    Relative paths start at `folder`. `timestamp`, `uuid` and `bcrypt` give an unknown result unless `applying`.
    """
    return _Table(folder, applying, plan_time, extra)
