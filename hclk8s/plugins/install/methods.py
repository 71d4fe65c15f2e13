"""Which origins may supply which providers, as the CLI settings and the command line say."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hclk8s.config.cli_settings import CliSettings, comparable_host
from hclk8s.config.settings_syntax import Section
from hclk8s.plugins.install.origins import FolderMirror, NetworkMirror, Origin, Registry
from hclk8s.plugins.sources import OPENTOFU_REGISTRY, TERRAFORM_REGISTRY, ProviderSource

#: A wildcard is a whole part, and all the parts after it are wildcards too.
_PATTERN = r"\*/\*/\*|(?:[\w.-]+(?::\d+)?/)?(?:\*/\*|[\w-]+/(?:\*|[\w-]+))"


class Method(NamedTuple):
    origin: Origin
    #: Sources with wildcards. One with no host stands for both public registries, as each tool takes it for its own.
    include: Sequence[ProviderSource] = ()
    exclude: Sequence[ProviderSource] = ()
    #: It is asked only about providers that no earlier method has.
    is_last_resort: bool = False

    def covers(self, source: ProviderSource) -> bool:
        return (not self.include or _matches(self.include, source)) and not _matches(self.exclude, source)

    @property
    def is_direct(self) -> bool:
        return isinstance(self.origin, Registry)


def _matches(patterns: Sequence[ProviderSource], source: ProviderSource) -> bool:
    return any(
        all(wanted in ("*", part) for wanted, part in zip(pattern, spelling, strict=True))
        for pattern in patterns
        for spelling in (source, source.as_usually_written)
    )


def offers(methods: Sequence[Method], source: ProviderSource) -> Iterator[tuple[Origin, list[str]]]:
    """Give each origin that may be asked for the provider, with the versions that it has."""
    is_found = False
    for method in methods:
        if method.covers(source) and not (method.is_last_resort and is_found):
            offered = method.origin.versions(source)
            is_found |= bool(offered)
            yield method.origin, offered


def mirrors_among(methods: Sequence[Method]) -> list[Method]:
    return [each for each in methods if not each.is_direct]


def is_kept_to_terraforms_mirrors(methods: Sequence[Method], source: ProviderSource) -> bool:
    """Whether settings that were written for Terraform keep a provider, whose source has no host, from the registry.

    They name or hold it under Terraform's host. To look under OpenTofu's would slip past them, to the public registry.
    """
    ours, theirs = source._replace(host=OPENTOFU_REGISTRY), source._replace(host=TERRAFORM_REGISTRY)
    mirrors, direct = mirrors_among(methods), [each for each in methods if each.is_direct]

    def is_mirrored(source: ProviderSource) -> bool:
        return any(offered for _, offered in offers(mirrors, source))

    if any(each.covers(theirs) and not each.is_last_resort for each in direct):
        return False
    if any(each.include and each.covers(ours) for each in direct) or is_mirrored(ours):
        return False
    # To shut out all of Terraform's registry, with no mirror in its place, is to ask for OpenTofu's.
    is_shut_out = any(
        each.covers(ours)
        and _matches(
            [one for one in each.exclude if one.namespace != "*" or any(m.covers(theirs) for m in mirrors)], theirs
        )
        for each in direct
    )
    return is_shut_out or is_mirrored(theirs)


def configured_methods(folder: Path, settings: CliSettings) -> list[Method]:
    if (block := settings.only_block("provider_installation")) is None:
        # Under -chdir, upstream looks in the folder that it was started in.
        local = [each / "terraform.d" / "plugins" for each in (Path.cwd(), folder)]
        mirrors = [Method(FolderMirror(each.absolute())) for each in dict.fromkeys([*local, *settings.implied_mirrors])]
        return [*mirrors, Method(Registry(settings), is_last_resort=True)]
    return [
        Method(_origin(name, each, folder, settings), _patterns(each, "include"), _patterns(each, "exclude"))
        for name, each in block.sections()
        if name != "dev_overrides"
    ]


def _origin(method: str, block: Section, folder: Path, settings: CliSettings) -> Origin:
    match method:
        case "direct":
            return Registry(settings, block.get("download_retry_count", int))
        case "filesystem_mirror":
            return FolderMirror((folder / block.required("path")).absolute())
        case "network_mirror":
            retries, is_trusted = block.get("download_retry_count", int), block.get("trust_all_hashes", bool)
            return NetworkMirror(block.required("url"), settings, retries, is_trusted=bool(is_trusted))
        case "oci_mirror":
            from hclk8s.plugins.install.oci_mirror import OciMirror

            return OciMirror(block, _patterns(block, "include"), settings)
    raise block.mistake(f'hclk8s cannot install by "{method}".')


def _patterns(block: Section, name: str) -> list[ProviderSource]:
    """One that is not valid would match nothing, and so exclude nothing."""
    texts = block.strings(name) or []
    if invalid := [each for each in texts if not re.fullmatch(_PATTERN, each)]:
        raise block.mistake(
            f'In "{name}", {invalid[0]!r} is not like HOST/NAMESPACE/TYPE, HOST/NAMESPACE/* or HOST/*/*.'
        )
    return [each._replace(host=comparable_host(each.host)) for each in map(ProviderSource.split, texts)]
