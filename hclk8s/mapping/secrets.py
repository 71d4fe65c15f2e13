"""Secrets, whose one `data` field is written by several arguments."""

from collections.abc import Set

from hclk8s.config.decode import Arguments
from hclk8s.hcl.types import STRING
from hclk8s.hcl.values import MapValue, Unknown, Value, sensitive, unmark
from hclk8s.mapping.assigned import LAST_APPLIED
from hclk8s.mapping.objects import ApiObject, ApiPath
from hclk8s.mapping.spellings import is_text
from hclk8s.mapping.typed import TypedDataSource, TypedResource

_TOKEN_TYPE = "kubernetes.io/service-account-token"


class Secret(TypedResource):
    def attributes(
        self, arguments: Arguments, live: ApiObject | None, *, changing: bool = False, only: Set[str] | None = None
    ) -> dict[str, Value]:
        if only is not None and "data" not in only:
            return super().attributes(arguments, live, changing=changing, only=only)
        values = super().attributes(
            arguments, _without_keys(live, arguments.get("binary_data")), changing=changing, only=only
        )
        declared = unmark(arguments.get("data"))[0]
        if "data_wo" in arguments or "binary_data_wo" in arguments or (changing and "string_data" in arguments):
            # Nothing write-only is given back, and the live keys do not say which ones were.
            undeclared = Unknown() if "string_data" in arguments else MapValue((), STRING)
            values["data"] = sensitive(undeclared if declared is None else arguments["data"])
        elif isinstance(declared, dict) and unmark(arguments.get("type"))[0] == _TOKEN_TYPE:
            issued = unmark(super().attributes({}, live, only={"data"})["data"])[0]
            values["data"] = sensitive(issued if type(issued) is Unknown else MapValue(issued | declared, STRING))
        return values

    def arguments_for(
        self, api_object: ApiObject, provider_only: bool, *, explicit: bool = False
    ) -> tuple[Arguments, list[ApiPath]]:
        rest = {name: value for name, value in api_object.items() if name not in ("data", "stringData")}
        arguments, unsayable = super().arguments_for(rest, provider_only, explicit=explicit)
        to_text = self.root.fields["data"].spelling.from_api
        data, text = api_object.get("data") or {}, api_object.get("stringData") or {}
        if not all(isinstance(each, dict) and all(type(v) is str for v in each.values()) for each in (data, text)):
            return arguments, [*unsayable, ("data",)]
        binary = {key: value for key, value in data.items() if key not in text and not is_text(value)}
        text = {key: to_text(value) for key, value in data.items() if key not in binary and key not in text} | text
        arguments |= {name: MapValue(each, STRING) for name, each in (("data", text), ("binary_data", binary)) if each}
        return arguments, unsayable


class SecretDataSource(TypedDataSource):
    """The keys of a declared `binary_data` are read as base64 there, and are left out of `data`."""

    def attributes(
        self, arguments: Arguments, live: ApiObject | None, *, changing: bool = False, only: Set[str] | None = None
    ) -> dict[str, Value]:
        wanted = unmark(arguments.get("binary_data"))[0]
        values = super().attributes(arguments, _without_keys(live, wanted), only=only)
        if "binary_data" in values and wanted is not None and live != {}:
            data = (live or {}).get("data", {})
            known = live is not None and isinstance(wanted, dict)
            values["binary_data"] = sensitive(
                MapValue({k: data.get(k, "") for k in wanted}, STRING) if known else Unknown()
            )
        return values

    def _hide_internal_keys(self, metadata: dict[str, Value], declared: Arguments) -> None:
        """It shows them all, but kubectl's annotation holds a whole copy of the Secret."""
        if isinstance(annotations := metadata["annotations"], dict) and LAST_APPLIED in annotations:
            metadata["annotations"] = MapValue(
                annotations | {LAST_APPLIED: sensitive(annotations[LAST_APPLIED])}, STRING
            )


def _without_keys(live: ApiObject | None, keys: Value) -> ApiObject | None:
    keys = unmark(keys)[0]
    if not live or not isinstance(keys, dict):
        return live
    return {**live, "data": {key: value for key, value in live.get("data", {}).items() if key not in keys}}
