"""Whether a module call fits the module that it calls."""

from __future__ import annotations

from hclk8s.config.model import Module, ModuleCall, ProviderName
from hclk8s.config.problems import Problems
from hclk8s.config.static_forms import constant
from hclk8s.hcl.diagnostics import did_you_mean
from hclk8s.hcl.types import BOOL


def check_call(call: ModuleCall, child: Module, problems: Problems) -> None:
    _check_arguments(call, child, problems)
    _check_providers(call, child, problems)
    if child.backend:
        problems.warn("Backend configuration ignored", "Only the root module's counts.", child.backend.span)


def _check_arguments(call: ModuleCall, child: Module, problems: Problems) -> None:
    for name, argument in call.arguments.items():
        if name == "ignore_nested_deprecations" and name not in child.variables:
            with problems:
                constant(argument, BOOL)  # Terraform's own argument. OpenTofu leaves the name to variables.
        elif name not in child.variables:
            detail = f'The module has no variable "{name}".{did_you_mean(name, child.variables)}'
            problems.add("Unsupported argument", detail, argument.span)
        elif child.variables[name].deprecated:
            problems.warn(f'The variable "{name}" is deprecated', child.variables[name].deprecated, call.span)
    for name, variable in child.variables.items():
        if variable.required and name not in call.arguments:
            problems.add("Missing required argument", f'The argument "{name}" is required, but is not set.', call.span)


def _check_providers(call: ModuleCall, child: Module, problems: Problems) -> None:
    for name, provider in child.providers.items():
        if name in call.providers and not provider.is_empty:
            detail = f"The module configures {name} itself, at {provider.span}, so it cannot be passed in."
            problems.add("Cannot override provider configuration", detail, call.span)
    for local_name, required in child.required_providers.items():
        for name in (ProviderName(local_name, alias) for alias in required.aliases):
            if name not in call.providers and name not in child.providers:
                detail = f"The module needs {name}. Pass it in: providers = {{ {name} = ... }}."
                problems.add("Missing required provider configuration", detail, call.span)
