"""Which origins may supply which providers, as Terraform's settings and the command line say."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from hclk8s.config.bodies import with_blocks
from hclk8s.config.cli_settings import CliSettings
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.syntax import Block
from hclk8s.hcl.types import STRING, ListType
from hclk8s.plugins.install.origins import FolderMirror, NetworkMirror, Origin, Registry
from hclk8s.plugins.sources import ProviderSource

_METHODS = {"direct": 0, "filesystem_mirror": 0, "network_mirror": 0}


class Method(NamedTuple):
    origin: Origin
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    #: It is asked only about providers that no earlier method has.
    is_last_resort: bool = False

    def covers(self, source: ProviderSource) -> bool:
        def matches(pattern: str) -> bool:
            return fnmatchcase(str(source if pattern.count("/") == 2 else source.as_usually_written), pattern.lower())

        return (not self.include or any(map(matches, self.include))) and not any(map(matches, self.exclude))


def configured_methods(folder: Path, settings: CliSettings) -> list[Method]:
    if (body := settings.installation) is None:
        homes = [Path(home, ".terraform.d") for home in [settings.environ.get("HOME")] if home]
        mirrors = [Method(FolderMirror(each / "plugins")) for each in (folder / "terraform.d", *homes)]
        return [*mirrors, Method(Registry(settings), is_last_resort=True)]
    return [_method(block, settings) for block in with_blocks(body, _METHODS).blocks]


def _method(block: Block, settings: CliSettings) -> Method:
    def text(name: str) -> str:
        if not (value := settings.argument(block.body, name, STRING)):
            raise error("Cannot read Terraform's settings", f'{block.span}: The block needs "{name}".')
        return str(value)

    if block.type not in _METHODS:
        raise error("Cannot read Terraform's settings", f'{block.span}: hclk8s cannot install by "{block.type}".')
    if block.type == "filesystem_mirror":
        origin: Origin = FolderMirror(Path(text("path")).absolute())
    else:
        origin = Registry(settings) if block.type == "direct" else NetworkMirror(text("url"), settings)
    include, exclude = (settings.argument(block.body, name, ListType(STRING)) or () for name in ("include", "exclude"))
    return Method(origin, include, exclude)
