"""What the engine needs of a resource type, typed or not."""

from collections.abc import Set
from typing import Protocol

from hclk8s.config.decode import Arguments
from hclk8s.config.schema import BlockSchema
from hclk8s.hcl.values import Value, ValuePath
from hclk8s.mapping.desired import Desired
from hclk8s.mapping.objects import ApiObject, ApiPath, Identity


class ResourceType(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def schema(self) -> BlockSchema: ...

    @property
    def warning(self) -> str:
        """What to tell anyone who uses this type, such as that its beta API is gone. Usually empty."""

    def encode(self, arguments: Arguments, /) -> Desired:
        """The API object that a block asks for. Raises `ArgumentError`."""

    def attributes(
        self, arguments: Arguments, live: ApiObject | None, /, *, changing: bool = False, only: Set[str] | None = None
    ) -> dict[str, Value]:
        """What references see: every attribute, or `only` some, with declared arguments winning over `live`.

        With no `live` object, what the server decides is unknown. While it is `changing`, what a write moves is.
        """

    def display(self, api_object: ApiObject, /) -> dict[str, Value]:
        """Just what the object holds, in the configuration's names. Unknowns and marks carry over."""

    def api_paths(self, path: ValuePath, api_object: ApiObject, /) -> list[ApiPath]:
        """The fields that an argument stands for. Raises `ArgumentError` if there is no such argument."""

    def argument_path(self, path: ApiPath, api_object: ApiObject, /) -> ValuePath:
        """Where `display` shows a field."""

    def parse_id(self, import_id: str, /) -> tuple[str, Identity]:
        """The API version and the object that an import ID names."""

    def inheritable(self, desired: Desired, live: ApiObject, /) -> list[ApiPath]:
        """The paths in `live` of undeclared arguments that keep their live value under the provider."""

    def provider_faults(self, desired: Desired, live: ApiObject, /) -> list[tuple[ApiPath, str]]:
        """The paths in `desired` where `live` holds what a fault of the provider made, each with its warning."""

    def align_sets(self, api_object: ApiObject, live: ApiObject, /) -> ApiObject:
        """The object, with each list that is a set in its live order if the members are equal."""
