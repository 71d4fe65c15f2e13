"""`validate` and `fmt`, which need neither cluster nor state."""

from pathlib import Path

import click

from hclk8s.cli.invocation.context import Invocation, pass_invocation
from hclk8s.cli.invocation.flags import option, switch
from hclk8s.cli.invocation.options import crds_option, variable_options
from hclk8s.cli.views.printing import print_json


@click.command()
@switch("-json", "as_json", help="Print the result as JSON.")
@variable_options
@crds_option
@switch("-no-tests", help="Do not check test files.")
@option("-test-directory", default="tests", metavar="DIR", help="Where test files are, besides the folder.")
@pass_invocation
def validate(invocation: Invocation, as_json: bool, no_tests: bool, test_directory: str) -> int:
    """Check the configuration, with no cluster and no state.

    It is checked for any values of its variables. Only a module's source needs -var.

    \b
    Example:
      hclk8s validate
      hclk8s validate -json
    """
    from hclk8s.config.test_files import mistakes_in_test_files
    from hclk8s.hcl.diagnostics import Severity

    with invocation.project(offline=True) as project:
        diagnostics = project.validate()
    if not no_tests:
        diagnostics += mistakes_in_test_files(invocation.folder, test_directory)
    is_valid = all(each.severity is Severity.WARNING for each in diagnostics)
    if as_json:
        from hclk8s.cli.json_views.diagnostics import validation_json

        print_json(validation_json(diagnostics), indent=2)
    else:
        invocation.report(diagnostics)
        if is_valid:
            invocation.terminal.out(f"Success! The configuration is valid{', with warnings' if diagnostics else ''}.")
    return 0 if is_valid else 1


@click.command()
@click.argument("targets", nargs=-1, type=click.Path(readable=False, allow_dash=True, path_type=Path))
@switch("-check", help="Change nothing, and exit 3 if a file is not formatted.")
@switch("-diff", help="Show the differences.")
@switch("-recursive", help="Go into subfolders too.")
@switch("-list", "listing", default=True, help="Do not name the files that differ.")
@switch("-write", default=True, help="Do not change the files.")
@pass_invocation
def fmt(
    invocation: Invocation,
    targets: tuple[Path, ...],
    check: bool,
    diff: bool,
    recursive: bool,
    listing: bool,
    write: bool,
) -> int:
    """Format .tf and .tfvars files as Terraform does.

    TARGETS are files or folders, by default this folder. "-" formats standard input. A file that
    cannot be read or parsed is left as it is, and the exit code is 2.

    \b
    Example:
      hclk8s fmt
      hclk8s fmt -check -diff -recursive
    """
    from hclk8s.cli.commands.formatting import Formatter

    formatter = Formatter(invocation, check=check, diff=diff, listing=listing, write=write)
    if targets == (Path("-"),):
        formatter.format_input()
    else:
        for target in targets or (Path(),):
            formatter.format_target(target, recursive)
    invocation.report(formatter.problems)
    return 2 if formatter.problems else 3 if check and formatter.found_difference else 0
