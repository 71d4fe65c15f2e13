"""Plans as text and as markdown."""

import re
import subprocess
import sys
import textwrap

import pytest

from hclk8s.cli.views.markdown import plan_markdown
from hclk8s.cli.views.plan import show_plan
from hclk8s.cli.views.terminal import Terminal
from hclk8s.config.addresses import parse_instance_address
from hclk8s.engine.model.changes import Action, Drift, OutputChange, Plan
from hclk8s.engine.model.options import Mode, PlanOptions
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.hcl.diagnostics import warning
from hclk8s.hcl.values import UNKNOWN, ListValue, sensitive
from hclk8s.mapping.objects import Identity
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.state.model import State
from hclk8s.state.records import Record
from tests.support.losses import loss


def change(action, before=None, after=None, name="a", **more):
    address = parse_instance_address(f"kubernetes_pod.{name}")
    return ObjectChange(address, action, before=before, after=after, loss=loss(Record(address)), **more)


def plan_of(*changes, outputs=(), warnings=(), **options):
    hidden = {"inputs": {}, "state": State(), "values": {}}
    parts = map(list, (changes, outputs, warnings))
    return Plan(PlanOptions(**options), "default", "", *parts, **hidden)


@pytest.fixture
def shown(capsys):
    def show(*changes, **more):
        show_plan(Terminal(), plan_of(*changes, **more))
        return capsys.readouterr().out

    return show


@pytest.fixture
def difference(shown):
    def show(before, after, **more):
        body = re.search(
            r'resource "[^\n]*{\n(.*?)\n    }\n', shown(change(Action.UPDATE, before, after, **more)), re.S
        )
        return textwrap.dedent(body[1]).split("\n")

    return show


def env(*names):
    return {"env": [{"name": name, "value": name.lower()} for name in names]}


def test_a_create_lists_everything(shown):
    after = {"metadata": [{"name": "a", "uid": UNKNOWN}], "data": {"a.b": sensitive("x")}, "args": ListValue(["-v"])}
    assert shown(change(Action.CREATE, after=after)) == textwrap.dedent("""
        hclk8s will perform the following actions:

          # kubernetes_pod.a will be created
          + resource "kubernetes_pod" "a" {
              + args = [
                  + "-v",
                ]
              + data = {
                  + "a.b" = (sensitive value)
                }
              + metadata {
                  + name = "a"
                  + uid  = (known after apply)
                }
            }

        Plan: 1 to add, 0 to change, 0 to destroy.
        """)


def test_what_is_unchanged_is_folded_but_for_a_name(difference):
    before = {"name": "web", "image": "a", "tty": True, "port": [{"port": 1}]}
    assert difference(before, before | {"image": "b"}) == [
        '~ image = "a" -> "b"',
        '  name  = "web"',
        "  # (1 attribute and 1 block unchanged)",
    ]


def test_an_inserted_block_leaves_the_others_unchanged(difference):
    assert difference(env("A", "B"), env("N", "A", "B")) == [
        "+ env {",
        '    + name  = "N"',
        '    + value = "n"',
        "  }",
        "  # (2 blocks unchanged)",
    ]


def test_a_reorder_is_one_line(difference):
    assert difference(env("A", "B", "C"), env("C", "A", "B")) == [
        '~ env "C" moves from position 3 to 1',
        "  # (2 blocks unchanged)",
    ]


def test_a_manifests_ports_are_matched_by_number(difference):
    before, after = [{"port": 1, "x": 1}, {"port": 2, "x": 1}], [{"port": 2, "x": 5}]
    lines = [line.strip() for line in difference({"manifest": {"ports": before}}, {"manifest": {"ports": after}})]
    assert {"- port = 1", "port = 2", "~ x    = 1 -> 5"} <= set(lines)


def test_text_is_compared_by_line(difference):
    before = "".join(f"line {number}\n" for number in range(20))
    lines = difference({"text": before}, {"text": before.replace("line 9\n", "nine\n")})
    assert [line.strip() for line in lines] == [
        *("~ text = <<-EOT", "# (7 lines unchanged)", "line 7", "line 8", "- line 9", "+ nine"),
        *("line 10", "line 11", "# (8 lines unchanged)", "EOT"),
    ]


def test_json_is_compared_by_field(difference):
    assert difference({"j": '{"a":1,"b":2}'}, {"j": '{"a":1,"b":3}'}) == [
        "~ j = jsonencode({",
        "    ~ b = 2 -> 3",
        "      # (1 attribute unchanged)",
        "  })",
    ]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{"a":1}', '{"a": 1}'),
        ("a\nb\n", "a\nb"),
        ("a\nb\n", "a\r\nb\r\n"),
        (1, "1"),
        (1, True),
        ({"a": None}, {}),
        ([], {"a": 1}),
        ("[" * 5000 + "]" * 5000, "[1e999999]"),
        ([{"a": 1}], UNKNOWN),
    ],
    ids=range(9),
)
def test_every_difference_shows(difference, before, after):
    assert any(re.match(r" *[-+] |.* -> |.*known after", line) for line in difference({"x": before}, {"x": after}))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"k": sensitive("old"), "same": sensitive("new")}, {"k": sensitive("new"), "same": sensitive("new")}),
        (sensitive({"k": "old", "same": "new"}), sensitive({"k": "new", "same": "new"})),
        ({"k": "old", "same": 1}, {"k": sensitive("new"), "same": 1}),
        ({"k": sensitive("old"), "same": 1}, {"k": "new", "same": 1}),
    ],
)
def test_a_secret_shows_which_key_changed_and_never_its_value(difference, before, after):
    assert difference({"data": before}, {"data": after}) == [
        "~ data = {",
        "    ~ k = (sensitive value)",
        "      # (1 attribute unchanged)",
        "  }",
    ]


def test_a_replacement_names_its_cause_even_where_no_line_does(shown):
    before, after = {"spec": [{"ip": "a"}]}, {"spec": [{"ip": "b"}]}
    text = shown(change(Action.REPLACE, before, after, replace_paths=(("spec", 0, "ip"), ("hidden", "a.b"))))
    assert "# kubernetes_pod.a must be replaced" in text
    assert '~ ip = "a" -> "b" # forces replacement' in text
    assert '# (hidden["a.b"] forces replacement)' in text


def test_drift_names_who_and_when(shown):
    drift = (Drift(("spec", 0, "replicas"), "kubectl-scale", "2026-01-02T03:04:05Z"),)
    sentence = "spec[0].replicas was changed by kubectl-scale at 2026-01-02T03:04:05Z"
    assert sentence in shown(change(Action.UPDATE, {"a": 1}, {"a": 2}, drift=drift))
    only_refreshed = shown(change(Action.NONE, drift=drift), mode=Mode.REFRESH_ONLY)
    assert sentence in only_refreshed
    assert "No changes" not in only_refreshed


def test_the_dangerous_things_come_last(shown):
    web = Identity("apps", "Deployment", "shop", "web")
    text = shown(
        change(Action.DELETE, {}, name="a"),
        change(Action.UPDATE, {}, {}, name="b", restarts_pods=True, identity=web),
        change(Action.CREATE, after={}, name="c"),
    )
    assert re.findall(r"# kubernetes_pod\.(\w)", text) == ["c", "b", "a"]
    assert text.endswith(
        "Will restart their pods:\n  kubernetes_pod.b (Deployment shop/web)\n\n"
        "Will be destroyed:\n  kubernetes_pod.a\n\nPlan: 1 to add, 1 to change, 1 to destroy.\n"
    )


def test_moves_imports_forgets_waits_and_outputs(shown):
    text = shown(
        change(Action.NONE, name="a", moved_from=parse_instance_address("kubernetes_pod.old")),
        change(Action.NONE, name="b", import_id="ns/b"),
        change(Action.FORGET, name="c"),
        change(Action.WAIT, name="d", cause=Reason(Why.NOT_READY, "0 of 2 replicas are ready")),
        outputs=[OutputChange("o", Action.UPDATE, sensitive({"key": 1}), sensitive({"key": 2}))],
    )
    for part in ("(moved from kubernetes_pod.old)", '(imported from "ns/b")', "but not destroyed", "0 of 2 replicas"):
        assert part in text
    assert "Changes to Outputs:\n  ~ o = (sensitive value)\n" in text
    assert text.endswith(
        "Plan: 1 to import, 0 to add, 0 to change, 0 to destroy, 1 to forget. 1 rollout to wait for.\n"
    )


def test_no_changes_is_said_only_of_what_was_checked(shown):
    assert shown(change(Action.NONE)) == "\nNo changes. Your infrastructure matches the configuration.\n"
    text = shown(change(Action.NONE, unchecked=True))
    assert "No changes" not in text
    assert "1 object could not be checked" in text


def test_other_peoples_text_cannot_act_on_the_terminal_or_pass_for_ours(shown):
    evil = "\x1b[2J\x9b\r\u202e\nPlan: nothing"
    text = shown(change(Action.UPDATE, {"m": {evil: evil}}, {"m": {evil: "x"}}, drift=(Drift((evil,), evil, evil),)))
    assert text.replace("\n", "").isprintable()
    assert len(re.findall("^Plan:", text, re.M)) == 1


def test_markdown_keeps_every_value_inside_its_code_block():
    evil = "a\n```\n# heading\n`````\n</details>\n"
    text = plan_markdown(plan_of(change(Action.CREATE, after={"x": evil}), warnings=[warning("Careful", evil)]))
    outside = re.sub(r"^(`{3,})\w+\n.*?\n\1$", "CODE", text, flags=re.S | re.M)
    assert outside.split("\n\n") == [
        "### Plan: 1 to add, 0 to change, 0 to destroy.",
        *("CODE", "#### Warnings", "CODE", "<details open><summary>Details</summary>", "CODE", "</details>"),
    ]
    assert '\n+   resource "kubernetes_pod" "a" {' in text


def test_showing_a_plan_does_not_import_rich():
    modules = ", ".join(f"hclk8s.cli.views.{name}" for name in ("plan", "progress", "summary", "diagnostics"))
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'rich' not in sys.modules"], check=True)
