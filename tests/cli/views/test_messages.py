"""The terminal, diagnostics, progress and values."""

import subprocess
import sys
import time

import pytest

from hclk8s.cli.views.diagnostics import show_diagnostics
from hclk8s.cli.views.live import live_view
from hclk8s.cli.views.progress import progress
from hclk8s.cli.views.styles import RED, styled
from hclk8s.cli.views.summary import show_applied
from hclk8s.cli.views.terminal import Terminal
from hclk8s.cli.views.values import show_instance, show_value
from hclk8s.config.addresses import parse_instance_address
from hclk8s.engine.model.changes import Applied, Counts
from hclk8s.engine.model.events import Connected, Failed, Finished, Operation, Started, Waiting
from hclk8s.hcl.diagnostics import Diagnostic, Source, Span, warning
from hclk8s.hcl.values import ListValue, MapValue, sensitive

WEB = parse_instance_address("kubernetes_deployment.web")


@pytest.mark.parametrize(
    ("colour", "is_terminal", "no_color", "expected"),
    [(None, True, "", True), (None, True, "1", False), (None, False, "", False), (False, True, "", False)],
)
def test_colour_is_for_terminals_that_want_it(capsys, monkeypatch, colour, is_terminal, no_color, expected):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("TERM", "xterm")
    Terminal(colour).out(styled(RED, "a\x1b[1m"))
    assert capsys.readouterr().out == ("\x1b[31ma\\u001b[1m\x1b[0m\n" if expected else "a\\u001b[1m\n")


def test_a_closed_pipe_is_quiet_and_the_run_goes_on():
    program = "from hclk8s.cli.views.terminal import *; input(); t = Terminal(); t.out('a'); t.out('b'); t.err('end')"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        process.stdout.close()
        process.stdin.write(b"\n")
        process.stdin.flush()
        assert (process.stderr.read(), process.wait()) == (b"end\n", 0)


def test_an_error_shows_its_place_and_source(capsys):
    span = Span(Source("main.tf", "locals {\r\n\ta = var.typo\r\n}"), 15, 23)
    show_diagnostics(Terminal(), [Diagnostic("No such variable", "Declare it.", span, "local.a")])
    assert capsys.readouterr().err.split("\n")[1:-1] == [
        "Error: No such variable",
        "  on main.tf:2:6, in local.a",
        "  2 |   a = var.typo",
        "    |       ^^^^^^^^",
        "  Declare it.",
    ]


def test_like_warnings_are_grouped_and_errors_come_last(capsys):
    found = [Diagnostic("Broken"), *(warning("Old", "Use the new.", address=f"a.b[{n}]") for n in range(30))]
    show_diagnostics(Terminal(), found)
    text = capsys.readouterr().err
    assert text.count("Use the new.") == 1
    assert "The same in 29 more places" in text
    show_diagnostics(Terminal(), found, compact=True)
    assert capsys.readouterr().err == "\nWarning: Old\n  in a.b[0] (and 29 more)\nError: Broken\n"


def test_without_a_plan_only_remarks_are_shown(capsys):
    with progress(Terminal(), None) as listener:
        listener(Connected("kubernetes", "test", "https://127.0.0.1:1"))
        listener(Started(WEB, Operation.READ))
    assert tuple(capsys.readouterr()) == ("", 'Using context "test" at https://127.0.0.1:1.\n')


def test_the_live_view_says_what_waits_and_why(capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    seen, deadline = "", time.monotonic() + 30
    with live_view(Terminal(False), 2) as listener:
        listener(Finished(WEB, Operation.DELETE, "shop/web"))
        listener(Waiting(WEB, Operation.CREATE, "no such [bold]image\x07"))
        while "1 of 2 done, 1 waiting" not in seen and time.monotonic() < deadline:
            time.sleep(0.05)
            seen += capsys.readouterr().out
        listener(Failed(WEB, Operation.CREATE))
    seen += capsys.readouterr().out
    for part in ("Destruction complete after 0s", "no such [bold]image\\u0007", "Creation errored"):
        assert part in seen


def test_the_summary_hides_sensitive_outputs_and_names_what_is_pending(capsys):
    show_applied(Terminal(), Applied(Counts(added=1), {"a": sensitive("x"), "b": 1}, [WEB], [], []), destroying=False)
    text = capsys.readouterr().out
    assert "Apply complete! Resources: 1 added, 0 changed, 0 destroyed.\n" in text
    assert f"waits for these:\n  {WEB}\n" in text
    assert text.endswith("Outputs:\n\na = <sensitive>\nb = 1\n")


def test_a_failed_apply_is_not_called_complete(capsys):
    show_applied(Terminal(), Applied(Counts(destroyed=2), {}, [], [], [Diagnostic("Refused")]), destroying=True)
    assert capsys.readouterr().out == "\nDestroy failed. Resources: 2 destroyed.\n"


def test_values_are_spelled_as_terraform_spells_them():
    value = {"b": MapValue({"k": sensitive(1)}), "a": ListValue(["x", None]), "c": "one\ntwo\n"}
    assert show_value(value).split("\n") == [
        *("{", '  "a" = tolist([', '    "x",', "    null,", "  ])"),
        *('  "b" = tomap({', '    "k" = (sensitive value)', "  })"),
        *('  "c" = <<-EOT', "  one", "  two", "  ", "  EOT", "}"),
    ]


def test_an_instance_is_shown_as_a_block():
    assert show_instance(WEB, {"metadata": [{"name": "web", "uid": None}]}).split("\n") == [
        *(f"# {WEB}:", 'resource "kubernetes_deployment" "web" {'),
        *("    metadata {", '        name = "web"', "    }", "}"),
    ]
