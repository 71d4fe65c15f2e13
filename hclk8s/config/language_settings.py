"""What a module asks of the program that runs it: a version, an edition of the language, and experiments."""

from __future__ import annotations

from collections.abc import Iterable

from hclk8s.config.bodies import content_of, split
from hclk8s.config.problems import Problems
from hclk8s.config.static_forms import constant, list_items
from hclk8s.config.versions import is_met_before
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.hcl.references import as_traversal
from hclk8s.hcl.syntax import Attribute, Block, Expression
from hclk8s.hcl.types import STRING

#: The last series of each program whose language hclk8s knows.
_TERRAFORM, _OPENTOFU = (1, 17), (1, 13)
_EDITIONS = ("TF2021", "tofu2024")
#: These have become part of the language, so a module from their time gets what it asks for.
_FINISHED_EXPERIMENTS = frozenset(
    {
        *("variable_validation", "variable_validation_crossref", "module_variable_optional_attrs"),
        *("provider_sensitive_attrs", "template_string_func", "config_driven_move"),
        *("preconditions_postconditions", "ephemeral_values"),
    }
)


def check_language_block(block: Block, problems: Problems) -> bool:
    """Return whether it says which releases of OpenTofu the module is for."""
    content = content_of(block, ("edition", "experiments"), {"compatible_with": 0}, problems)
    check_features(content.attributes.get("edition"), content.attributes.get("experiments"))
    # Any other argument there is for another program.
    programs = (split(each, ("opentofu",), {}, problems)[0].attributes for each in content.all("compatible_with"))
    constraints = [each["opentofu"] for each in programs if each]
    for each in constraints:
        _check_version(each, is_opentofus=True)
    return bool(constraints)


def check_features(edition: Attribute | None, experiments: Attribute | None) -> None:
    if edition and _keyword(edition.expression) not in _EDITIONS:
        detail = f"hclk8s knows the editions {' and '.join(_EDITIONS)}, which are written without quotes."
        raise error("Unsupported language edition", detail, edition.span)
    for item in list_items(experiments) if experiments else ():
        if _keyword(item) not in _FINISHED_EXPERIMENTS:
            raise error("Unsupported experiment", "hclk8s runs no experimental feature of the language.", item.span)


def check_required_versions(constraints: Iterable[Attribute], problems: Problems, *, suits_opentofu: bool) -> None:
    """In a `.tf` file the constraint is Terraform's, which a module that is known to suit OpenTofu need not meet."""
    for each in constraints:
        is_opentofus = each.span.source.name.endswith((".tofu", ".tofu.json"))
        if is_opentofus or not suits_opentofu:
            with problems:
                _check_version(each, is_opentofus=is_opentofus)


def _check_version(attribute: Attribute, *, is_opentofus: bool) -> None:
    """A module for an older release runs as it did. One for a newer release may rely on what hclk8s would get wrong."""
    if not (constraint := constant(attribute, STRING)):
        return
    major, minor = _OPENTOFU if is_opentofus else _TERRAFORM
    try:
        if not is_met_before(constraint, (major, minor + 1)):
            detail = (
                f"hclk8s knows the language of {'OpenTofu' if is_opentofus else 'Terraform'} up to {major}.{minor}, "
                f'and no such release meets "{constraint}". Upgrade hclk8s, or loosen the constraint.'
            )
            raise error("Unsupported language version", detail)
    except DiagnosticError as failure:
        raise failure.at(attribute.span) from None


def _keyword(expression: Expression) -> str:
    found = as_traversal(expression)
    return found.root if found and not found.steps else ""
