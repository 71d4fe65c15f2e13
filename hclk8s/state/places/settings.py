"""Which backend a folder uses, and with what arguments."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Required, TypedDict, cast

from hclk8s.base.redaction import Redactor
from hclk8s.base.structs import replace
from hclk8s.config.decode import decode
from hclk8s.config.early_values import EarlyValues
from hclk8s.config.inputs import Options
from hclk8s.config.loader import root_values
from hclk8s.config.model import Configuration
from hclk8s.config.schema import AttributeSchema, BlockSchema, NestedSchema
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import Source, did_you_mean, error
from hclk8s.hcl.evaluator import Scope, evaluate_constant
from hclk8s.hcl.expression_parser import parse_expression
from hclk8s.hcl.parser import parse_file, read_source
from hclk8s.hcl.plain import from_plain, to_plain
from hclk8s.hcl.syntax import Body, Literal
from hclk8s.hcl.types import ANY, BOOL, STRING, ListType, MapType
from hclk8s.hcl.values import Value, is_known, unmark_deep
from hclk8s.state.backends.arguments import ARGUMENTS, READ_ONLY
from hclk8s.state.backends.local import TERRAFORM_FILE
from hclk8s.state.encryption.block import Encryption
from hclk8s.state.encryption.sealing import UNSEALED, Sealing
from hclk8s.state.model import State
from hclk8s.state.places.terraform_init import InitialisedBackend, initialised_backend

LOCAL, KUBERNETES = "local", "kubernetes"
#: It is also what `terraform.workspace` is in a backend block, since one backend holds all the workspaces.
DEFAULT_WORKSPACE = "default"


class Access(TypedDict, total=False):
    """All that a run knows, beyond its configuration, of how to reach its state."""

    environ: Required[Mapping[str, str]]
    kubeconfig: str | None
    context: str | None
    #: Told of each request.
    log: Callable[[str], None] | None
    #: Taught the backend's credentials.
    redactor: Redactor
    #: Told what the user should see at once, such as a wait for a lock.
    notify: Callable[[str], None] | None
    #: The root module's inputs, which a backend block may refer to.
    variables: Mapping[str, Value]
    #: -var and -var-file, for a command that has not collected `variables`.
    options: Options
    #: For a rehearsal: state is kept here, and no backend is looked at.
    state_folder: Path | None
    #: Makes our records of the instances that Terraform wrote.
    interpret: Callable[[State], State]
    #: Keeps what is slow to make, such as a client or a key, from one call to the next. Its owner closes the services.
    kept: dict[str, Any]


_TEXT = AttributeSchema(STRING)
_EXEC = BlockSchema(
    {
        "api_version": AttributeSchema(STRING, required=True),
        "command": AttributeSchema(STRING, required=True),
        "args": AttributeSchema(ListType(STRING)),
        "env": AttributeSchema(MapType(STRING)),
    }
)
_WORKSPACES = BlockSchema({**dict.fromkeys(("name", "prefix", "project"), _TEXT), "tags": AttributeSchema(ANY)})
_SCHEMAS = {
    LOCAL: BlockSchema({"path": _TEXT, "workspace_dir": _TEXT}),
    KUBERNETES: BlockSchema(
        {
            **dict.fromkeys(("secret_suffix", "namespace", "host", "username", "password", "token"), _TEXT),
            **dict.fromkeys(("client_certificate", "client_key", "cluster_ca_certificate", "config_path"), _TEXT),
            **dict.fromkeys(("config_context", "config_context_auth_info", "config_context_cluster"), _TEXT),
            **dict.fromkeys(("in_cluster_config", "load_config_file", "insecure"), AttributeSchema(BOOL)),
            "proxy_url": _TEXT,
            "config_paths": AttributeSchema(ListType(STRING)),
            "labels": AttributeSchema(MapType(STRING)),
        },
        {"exec": NestedSchema(_EXEC, max_items=1)},
    ),
    **{
        backend_type: BlockSchema(
            {name: AttributeSchema(each.type) for name, each in arguments.items()},
            {"workspaces": NestedSchema(_WORKSPACES, max_items=1)} if backend_type in READ_ONLY else {},
        )
        for backend_type, arguments in ARGUMENTS.items()
    },
}


def declared_type(configuration: Configuration) -> str:
    """The backend that Terraform would use."""
    return configuration.root.backend.type if configuration.root.backend else LOCAL


def is_overridden(environ: Mapping[str, str]) -> bool:
    return bool(environ.get("HCLK8S_BACKEND"))


def chosen_type(configuration: Configuration, environ: Mapping[str, str]) -> str:
    if override := environ.get("HCLK8S_BACKEND"):
        if override not in (writable := [name for name in _SCHEMAS if name not in READ_ONLY]):
            raise error("Invalid HCLK8S_BACKEND", f"It is {override!r}, and must be one of {', '.join(writable)}.")
        return override
    block = configuration.root.backend
    if block and block.type not in _SCHEMAS:
        raise error(
            f'Backend "{block.type}" is not supported',
            f"hclk8s has these: {', '.join(_SCHEMAS)}.{did_you_mean(block.type, _SCHEMAS)} "
            "Move the state to one of them with Terraform, or work on a copy of it: set HCLK8S_BACKEND=local, and "
            "run: terraform state pull | hclk8s state import-terraform -",
            block.span,
        )
    return declared_type(configuration)


def backend_arguments(
    configuration: Configuration, backend_type: str, settings: Mapping[str, Any] | None, access: Access
) -> dict[str, Any]:
    """The block's arguments, under our -backend-config `settings` or, if None, under those given to Terraform."""
    block, environ = configuration.root.backend, access["environ"]
    if not (block and block.type == backend_type):
        return {} if backend_type == LOCAL else with_defaults(backend_type, settings or {}, environ)
    if backend_type not in _SCHEMAS:
        raise error(f'Backend "{backend_type}" is not supported')
    arguments = _decode(_evaluated(block.body, _early_values(configuration, access)), backend_type)
    theirs = initialised_backend(configuration.folder, environ) if settings is None else None
    if theirs and theirs.type == backend_type:
        given = initialised_arguments(theirs, environ)
        arguments = given if theirs.was_made_from(arguments) else _given(theirs) | arguments
    return with_defaults(backend_type, arguments | dict(settings or {}), environ)


def initialised_arguments(theirs: InitialisedBackend, environ: Mapping[str, str]) -> dict[str, Any]:
    return with_defaults(theirs.type, _given(theirs), environ)


def _given(theirs: InitialisedBackend) -> dict[str, Any]:
    schema = _SCHEMAS.get(theirs.type, BlockSchema({}))
    return _without_nulls({name: theirs.arguments.get(name) for name in (*schema.attributes, *schema.blocks)})


def with_defaults(backend_type: str, given: Mapping[str, Any], environ: Mapping[str, str]) -> dict[str, Any]:
    """Fill in those arguments that say where the state is."""
    arguments = dict(given)
    if backend_type == LOCAL:
        arguments["path"] = arguments.get("path") or TERRAFORM_FILE
    elif backend_type == KUBERNETES:
        arguments["namespace"] = arguments.get("namespace") or environ.get("KUBE_NAMESPACE") or "default"
        arguments.setdefault("secret_suffix", "")
        if environ.get("KUBE_IN_CLUSTER_CONFIG", "").lower() in ("1", "t", "true"):
            arguments.setdefault("in_cluster_config", True)
    return arguments


def check_kubernetes_arguments(configuration: Configuration, arguments: Mapping[str, Any]) -> None:
    span = configuration.root.backend.span if configuration.root.backend else None
    if not arguments.get("secret_suffix"):
        raise error(
            "The kubernetes backend needs a secret_suffix",
            "It tells this configuration's state from others in the namespace. Set it in the block, or run "
            '"hclk8s init -backend-config=secret_suffix=NAME".',
            span,
        )
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", arguments["namespace"]):
        raise error("Invalid backend namespace", f"{arguments['namespace']!r} cannot be a namespace's name.", span)


def parse_backend_config(configuration: Configuration, backend_type: str, options: Sequence[str]) -> dict[str, Any]:
    """Each option is NAME=VALUE or the path of a file. Later ones win."""
    settings: dict[str, Any] = {}
    for option in filter(None, options):
        name, equals, text = option.partition("=")
        if equals:
            settings[name.strip()] = _setting(backend_type, name.strip(), text)
        else:
            body = parse_file(read_source(configuration.folder / option, option), has_secrets=True)
            settings |= _decode(body, backend_type)
    return settings


def _setting(backend_type: str, name: str, text: str) -> Any:
    attributes = _SCHEMAS[backend_type].attributes
    if name not in attributes:
        detail = f'The {backend_type} backend has no argument named "{name}".{did_you_mean(name, attributes)}'
        raise error("Invalid -backend-config", detail)
    wanted = attributes[name].type
    try:
        source = Source(f"-backend-config={name}", text)
        value = text if wanted in (STRING, BOOL) else evaluate_constant(parse_expression(source))
        return to_plain(convert(value, wanted))
    except ConversionError as failure:
        raise error("Invalid -backend-config", f'The value for "{name}" does not fit: {failure.message}.') from None


def _decode(body: Body, backend_type: str) -> dict[str, Any]:
    arguments = decode(body, _SCHEMAS[backend_type], Scope({}, {}))
    for name, value in arguments.items():
        if not is_known(value):
            raise error("Invalid backend argument", f'"{name}" must be known before the plan begins.', body.span)
    return dict(to_plain(unmark_deep(arguments)[0]))


def _without_nulls(arguments: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in arguments.items() if value is not None and value != []}
    for name in given.keys() & {"exec", "workspaces"}:
        given[name] = [
            _without_nulls(each) for each in (given[name] if isinstance(given[name], list) else [given[name]])
        ]
    return {name: _without_nulls(each) if isinstance(each, dict) else each for name, each in given.items()}


def _early_values(configuration: Configuration, access: Access) -> EarlyValues:
    folder, root, given = configuration.folder, configuration.root, access.get("variables")
    if given is None:
        return root_values(folder, root, access.get("options", ()), access["environ"], DEFAULT_WORKSPACE)
    return EarlyValues(folder, root, lambda name: given, DEFAULT_WORKSPACE)


def _evaluated(body: Body, values: EarlyValues) -> Body:
    """The body with a literal in place of each expression."""
    attributes = {
        name: replace(attribute, expression=Literal(values.evaluate(attribute.expression), attribute.expression.span))
        for name, attribute in body.attributes.items()
        if not (body.is_json and name in ("exec", "workspaces"))  # a block, which JSON writes as an argument
    }
    blocks = tuple(replace(block, body=_evaluated(block.body, values)) for block in body.blocks)
    return replace(body, attributes=body.attributes | attributes, blocks=blocks)


def checked_arguments(backend_type: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The `config` of a terraform_remote_state, in which a block is an object."""
    if backend_type not in _SCHEMAS:
        raise error(f'Backend "{backend_type}" is not supported', f"hclk8s has these: {', '.join(_SCHEMAS)}.")
    schema, arguments = _SCHEMAS[backend_type], _without_nulls(given)
    for name in arguments.keys() - schema.blocks.keys():
        if name not in schema.attributes:
            detail = (
                f'The {backend_type} backend has no argument named "{name}".{did_you_mean(name, schema.attributes)}'
            )
            raise error("Invalid backend argument", detail)
        try:
            arguments[name] = to_plain(convert(from_plain(arguments[name]), schema.attributes[name].type))
        except ConversionError as failure:
            raise error(
                "Invalid backend argument", f'The value for "{name}" does not fit: {failure.message}.'
            ) from None
    return arguments


def encryption_of(configuration: Configuration, access: Access) -> Encryption:
    kept = access.get("kept", {})
    if "encryption" not in kept:
        kept["encryption"] = Encryption(
            configuration.root.encryption, configuration.folder, access["environ"], _early_values(configuration, access)
        )
    return cast(Encryption, kept["encryption"])


def sealing_of(configuration: Configuration, access: Access) -> Sealing:
    """A rehearsal's state holds nothing real, and must not need production's passphrase."""
    is_plain = access.get("state_folder") or not (
        configuration.root.encryption or access["environ"].get("TF_ENCRYPTION")
    )
    return UNSEALED if is_plain else encryption_of(configuration, access).of_state()
