"""How the document names a provider configuration: `module.a.provider["HOST/NAMESPACE/TYPE"].alias`."""

import re
from collections.abc import Mapping
from functools import lru_cache

from hclk8s.config.addresses import (
    ModulePath,
    ProviderAddress,
    module_names,
    module_prefix,
    parse_provider_address,
    parse_written_target,
)
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.plugins.sources import OPENTOFU_REGISTRY, TERRAFORM_REGISTRY, ProviderSource
from hclk8s.state.document.checks import Damage

BUILT_IN = "terraform.io/builtin/terraform"
PUBLIC_REGISTRIES = (OPENTOFU_REGISTRY, TERRAFORM_REGISTRY)

#: Terraform 0.12 wrote `provider.TYPE.alias`. OpenTofu may add a key.
_PROVIDER = (
    r'(?:(?P<module>module\..+)\.)?provider(?:\["(?P<source>(?:[^"]*/)?(?P<type>[^"/]+))"\]|\.(?P<old_type>[\w-]+))'
    r"(?:\.(?P<alias>[\w-]+))?(?:\[(?P<key>\".*\")\])?"
)


@lru_cache(maxsize=1024)
def read_provider(text: str) -> tuple[str, str]:
    """Return the configuration's address and the provider's source.

    The address names the provider by its type, since the document does not know the module's own name for it.
    """
    if not (found := re.fullmatch(_PROVIDER, text)):
        raise Damage("not a provider's address", "provider")
    module = module_names(read_module(found["module"])) if found["module"] else ()
    key = read_module(f"module.any[{found['key']}]")[0].key if found["key"] else None
    name = found["type"] or found["old_type"]
    address = ProviderAddress(module, name, found["alias"] or "", None if key is None else str(key))
    return str(address), found["source"] or name


@lru_cache(maxsize=1024)
def read_module(text: str) -> ModulePath:
    try:
        target = parse_written_target(text)
    except DiagnosticError:
        target = None
    if target is None or target.mode is not None:
        raise Damage("not a module's address", "module")
    return target.module


def write_provider(provider: str, source: str, hosts: Mapping[str, str]) -> tuple[str, bool]:
    """Return the text, and whether it names one instance of a provider block with `for_each`."""
    address = parse_provider_address(provider or "any")
    alias = f".{address.keyed_alias}" if address.alias else ""
    return f'{module_prefix(address.module)}provider["{_with_host(source, hosts)}"]{alias}', address.key is not None


def _with_host(source: str, hosts: Mapping[str, str]) -> str:
    """Of the two public registries, the one that was read stays. Both tools accept Terraform's for a new provider."""
    if source in ("terraform", BUILT_IN):
        return BUILT_IN
    parts = ProviderSource.split(source)
    return f"{parts.as_usually_written.host or hosts.get(parts.without_host, TERRAFORM_REGISTRY)}/{parts.without_host}"
