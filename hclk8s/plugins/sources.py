"""The address of a provider: `HOST/NAMESPACE/TYPE`."""

import re
from collections.abc import Collection
from typing import NamedTuple

from hclk8s.hcl.diagnostics import Span, error

OPENTOFU_REGISTRY, TERRAFORM_REGISTRY = "registry.opentofu.org", "registry.terraform.io"
_PART = r"[a-z0-9](?:[a-z0-9_-]*[a-z0-9])?"
_SOURCE = rf"(?:(?:{_PART}(?:\.{_PART})*(?::\d+)?/)?{_PART}/)?{_PART}"


class ProviderSource(NamedTuple):
    """The host is empty where a configuration names none."""

    host: str
    namespace: str
    type: str

    def __str__(self) -> str:
        return "/".join(filter(None, self))

    @classmethod
    def parse(cls, text: str, span: Span | None = None) -> "ProviderSource":
        """Every part is safe in a path and in a URL."""
        if not re.fullmatch(_SOURCE, text.lower()):
            raise error("Invalid provider source", f"{text!r} is not like NAMESPACE/TYPE or HOST/NAMESPACE/TYPE.", span)
        return cls.split(text)

    @classmethod
    def split(cls, text: str) -> "ProviderSource":
        """As `parse`, with no check: for a source that is only compared or written back, such as a record's."""
        host, namespace, provider_type = ("", "", *text.lower().split("/"))[-3:]
        return cls(host, namespace or "hashicorp", provider_type)

    @property
    def without_host(self) -> str:
        return f"{self.namespace}/{self.type}"

    def is_same_as(self, other: "ProviderSource") -> bool:
        return self.as_usually_written == other.as_usually_written

    def among(self, locked: Collection["ProviderSource"]) -> "ProviderSource":
        """With its host. Where none is named, that is OpenTofu's registry, unless the lock file has Terraform's."""
        if self.host:
            return self
        ours, theirs = self._replace(host=OPENTOFU_REGISTRY), self._replace(host=TERRAFORM_REGISTRY)
        return theirs if theirs in locked and ours not in locked else ours

    @property
    def as_usually_written(self) -> "ProviderSource":
        """Without the host, if that is one of the two registries which serve the same providers."""
        return self._replace(host="") if self.host in (OPENTOFU_REGISTRY, TERRAFORM_REGISTRY) else self
