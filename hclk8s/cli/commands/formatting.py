"""What `fmt` does with each file."""

import difflib
import io
import stat
import sys
from pathlib import Path

from msgspec import Struct, field

from hclk8s.base.files import replace_file
from hclk8s.cli.invocation.context import Invocation
from hclk8s.cli.views.printing import print_exactly
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Source, error
from hclk8s.hcl.formatter import format_source
from hclk8s.hcl.parser import read_source

_SUFFIXES = (".tf", ".tofu", ".tfvars", ".tftest.hcl", ".tofutest.hcl")


class Formatter(Struct):
    invocation: Invocation
    check: bool
    diff: bool
    listing: bool
    write: bool
    problems: list[Diagnostic] = field(default_factory=list)
    found_difference: bool = False

    def format_input(self) -> None:
        try:
            text = sys.stdin.buffer.read().decode()
            formatted = format_source(Source("<stdin>", text.removeprefix("\ufeff")))
        except UnicodeDecodeError:
            self.problems.append(Diagnostic("Invalid character encoding", "Standard input is not UTF-8."))
        except DiagnosticError as failure:
            self.problems += failure.diagnostics
        else:
            self.found_difference = formatted != text
            if self.diff:
                print_exactly(_differences("<stdin>", text, formatted))
            elif not self.check:
                print_exactly(formatted)

    def format_target(self, name: Path, recursive: bool) -> None:
        try:
            if self.invocation.path(name).is_dir():
                self._format_folder(name, recursive)
            else:
                self._format_file(name)
        except DiagnosticError as failure:
            self.problems += failure.diagnostics
        except BrokenPipeError:
            raise
        except OSError as failure:
            self.problems.append(Diagnostic("Cannot format", f"{name}: {failure.strerror}."))

    def _format_folder(self, name: Path, recursive: bool) -> None:
        for path in sorted(self.invocation.path(name).iterdir()):
            is_wanted = recursive and not path.is_symlink() if path.is_dir() else path.name.endswith(_SUFFIXES)
            if is_wanted and not path.name.startswith("."):
                self.format_target(name / path.name, recursive)

    def _format_file(self, name: Path) -> None:
        path = self.invocation.path(name).resolve(strict=True)
        if not name.name.endswith(_SUFFIXES):
            raise error("Cannot format", f"{name}: only files that end in {', '.join(_SUFFIXES)} are formatted.")
        formatted, text = format_source(read_source(path, str(name))), path.read_bytes().decode()
        if formatted == text:
            return
        self.found_difference = True
        if self.write and not self.check:
            mode = stat.S_IMODE(path.stat().st_mode)
            replace_file(path, formatted.encode())
            path.chmod(mode)
        if self.listing:
            self.invocation.terminal.out(str(name))
        if self.diff:
            print_exactly(_differences(str(name), text, formatted))


def _differences(name: str, old: str, new: str) -> str:
    old_lines, new_lines = (io.StringIO(text, newline="\n").readlines() for text in (old, new))
    lines = difflib.unified_diff(old_lines, new_lines, f"old/{name}", f"new/{name}")
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
