"""Provisioner and connection blocks. hclk8s runs only `local-exec`, and checks all as OpenTofu does."""

from collections.abc import Iterable, Mapping

from hclk8s.base.structs import replace
from hclk8s.config.bodies import Content, body_references, split
from hclk8s.config.decode import Arguments, decode
from hclk8s.config.model import Provisioner
from hclk8s.config.problems import Problems
from hclk8s.config.schema import AttributeSchema, BlockSchema
from hclk8s.config.static_forms import unquoted
from hclk8s.hcl.diagnostics import did_you_mean, error
from hclk8s.hcl.evaluator import Scope
from hclk8s.hcl.syntax import Block, Traversal
from hclk8s.hcl.types import BOOL, NUMBER, STRING, ListType, MapType, Type
from hclk8s.hcl.values import UNKNOWN


def _schema(required: str, strings: str, **others: Type) -> BlockSchema:
    types = dict.fromkeys(f"{required} {strings}".split(), STRING) | others
    return BlockSchema({name: AttributeSchema(each, required=name == required) for name, each in types.items()})


LOCAL_EXEC = "local-exec"
_SCHEMAS: Mapping[str, BlockSchema] = {
    "file": _schema("destination", "source content"),
    LOCAL_EXEC: _schema(
        "command", "working_dir", interpreter=ListType(STRING), environment=MapType(STRING), quiet=BOOL
    ),
    "remote-exec": _schema("", "script", inline=ListType(STRING), scripts=ListType(STRING)),
}
_CONNECTION = _schema(
    "host",
    """type user password timeout script_path target_platform private_key certificate host_key agent_identity cacert
    proxy_scheme proxy_host proxy_user_name proxy_user_password bastion_host bastion_host_key bastion_user
    bastion_password bastion_private_key bastion_certificate""",
    **dict.fromkeys(("port", "proxy_port", "bastion_port"), NUMBER),
    **dict.fromkeys(("agent", "https", "insecure", "use_ntlm"), BOOL),
)
_KEYWORDS = {"when": ("create", "destroy"), "on_failure": ("continue", "fail")}
#: What is still known of an instance once its block may be gone.
_NAMES_ON_DESTROY = ("self", "path", "terraform", "tofu", "count")


def read_provisioners(content: Content, problems: Problems) -> tuple[Provisioner, ...]:
    """Those of a resource or a `removed` block. A connection that no provisioner uses is not looked into."""
    shared = content.at_most_one("connection")
    found = []
    for block in content.all("provisioner"):
        with problems:
            found.append(_read_provisioner(block, shared, problems))
    return tuple(found)


def _read_provisioner(block: Block, shared: Block | None, problems: Problems) -> Provisioner:
    content, body = split(block, _KEYWORDS, {"connection": 0, "_": 0}, problems)
    if escaped := content.at_most_one("_"):
        body = replace(body, attributes=body.attributes | escaped.body.attributes)
    continues = _keyword(content, "on_failure") == "continue"
    connections = [each.body for each in (shared, content.at_most_one("connection")) if each]
    # The provisioner's own connection block overrides the resource's, argument by argument.
    merged = {name: attribute for each in connections for name, attribute in each.attributes.items()}
    connection = replace(connections[-1], attributes=merged) if connections else None
    provisioner = Provisioner(
        _keyword(content, "when") == "destroy", block.span, block.labels[0], body, connection, continues
    )
    if provisioner.on_destroy:
        for reference in provisioner_references([provisioner]):
            if reference.root not in _NAMES_ON_DESTROY and (reference.root, *reference.steps[:1]) != ("each", "key"):
                detail = "It and its connection may refer only to self, count.index, each.key, path and terraform."
                problems.add("Invalid reference from destroy provisioner", detail, reference.span)
    return provisioner


def _keyword(content: Content, name: str) -> str | None:
    if (expression := content.expression(name)) is None:
        return None
    word, choices = unquoted(expression), _KEYWORDS[name]
    if not isinstance(word, Traversal) or word.steps or word.root not in choices:
        raise error(f'Invalid "{name}" keyword', f"It must be {' or '.join(choices)}.", expression.span)
    return word.root


def provisioner_references(provisioners: Iterable[Provisioner]) -> list[Traversal]:
    bodies = (body for each in provisioners for body in (each.body, each.connection) if body)
    return list(dict.fromkeys(reference for body in bodies for reference in body_references(body)))


def provisioner_arguments(provisioner: Provisioner, scope: Scope) -> Arguments:
    return decode(provisioner.body, _SCHEMAS[provisioner.type], scope)


def check_provisioners(provisioners: Iterable[Provisioner], scope: Scope) -> None:
    """Evaluate their arguments, only to raise with every mistake in them."""
    problems, scope = Problems(), scope.child({"self": UNKNOWN})
    for each in provisioners:
        with problems:
            if each.type not in _SCHEMAS:
                detail = f'There is no provisioner named "{each.type}".{did_you_mean(each.type, _SCHEMAS)}'
                raise error("Unknown provisioner", detail, each.span)
            provisioner_arguments(each, scope)
        if each.connection:
            with problems:
                decode(each.connection, _CONNECTION, scope)
    problems.raise_errors()
