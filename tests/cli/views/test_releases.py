"""A release's summary, and what becomes of it in a comment that is too long."""

import pytest

from hclk8s.cli.views.changes import change_parts
from hclk8s.cli.views.folding import Detail
from hclk8s.cli.views.markdown import plan_markdown
from hclk8s.cli.views.release_summary import summary_of
from hclk8s.cli.views.rights import rights_gained
from hclk8s.cli.views.styles import rendered
from hclk8s.config.addresses import parse_instance_address
from hclk8s.engine.model.changes import Action, Drift
from hclk8s.hcl.diagnostics import warning
from hclk8s.hcl.values import UNKNOWN, ListValue, sensitive
from hclk8s.mapping.objects import Identity
from hclk8s.providers.helm.changes import Chart, Hook, ObjectDifference, ReleaseChange
from tests.cli.views.test_plan_text import plan_of

WEB = Identity("apps", "Deployment", "ns", "web")
JOB = Identity("batch", "Job", "ns", "migrate")
ROLE = Identity("rbac.authorization.k8s.io", "ClusterRole", "", "web")
CHARTS = {"chart_before": Chart("shop", "1.0.0", "7.1"), "chart_after": Chart("shop", "2.0.0", "8.0")}


def release(*objects, name="shop", **more):
    address = parse_instance_address(f"helm_release.{name}")
    return ReleaseChange(address, Action.UPDATE, objects=objects, **CHARTS | {"forces_upgrade": True} | more)


def update(before, after, identity=WEB, **more):
    return ObjectDifference(identity, Action.UPDATE, before, after, **more)


def pods(**images):
    containers = [{"name": name, "image": image} for name, image in images.items()]
    return {"metadata": {}, "spec": {"template": {"spec": {"containers": containers}}}}


def labelled(labels, **rest):
    return {"metadata": {"labels": labels}, **rest}


def role(*rules):
    names = ("verbs", "apiGroups", "resources", "resourceNames")
    return {"rules": [{name: text.split(",") for name, text in zip(names, each, strict=False)} for each in rules]}


def text_of(change, detail=Detail.FOLDED):
    return rendered("\n".join(line for part in change_parts(change, detail) for line in part), colour=False)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (pods(a="a:1", b="b:1"), pods(a="a:2", b="b:1"), [("a:1", "a:2")]),
        (pods(a="a:1", b="b:1"), pods(b="b:1", a="a:1"), []),
        (pods(a="a:1"), pods(b="b:1", a="a:1"), [("", "b:1")]),
        (pods(a="a:1", b="b:1"), pods(a="a:1"), [("b:1", "")]),
        (pods(a="a:1"), pods(a=UNKNOWN), [("a:1", "(known after apply)")]),
        (pods(a=sensitive("a:1")), pods(a=sensitive("a:2")), [("(sensitive value)", "(sensitive value)")]),
        ({"spec": {"image": "a:1"}}, {"spec": {"image": "a:2"}}, [("a:1", "a:2")]),
    ],
)
def test_images_that_change(before, after, expected):
    assert [each[:2] for each in summary_of(release(update(before, after))).images] == expected


@pytest.mark.parametrize(
    ("difference", "is_counted"),
    [
        (update(labelled({"helm.sh/chart": "shop-1.0.0"}), labelled({"helm.sh/chart": "shop-2.0.0"})), True),
        (update(labelled({"own": "v7.1"}), labelled({"own": "v8.0"})), True),
        (update(labelled({"team": "a"}), labelled({"team": "b"})), False),
        (update(labelled({"chart": "1"}), labelled({"chart": "2", "team": "b"})), False),
        (update(labelled({"chart": "1"}, data={"a": "7.1"}), labelled({"chart": "2"}, data={"a": "8.0"})), False),
        (update({"spec": {"selector": {"version": "7.1"}}}, {"spec": {"selector": {"version": "8.0"}}}), False),
        (update(labelled({"chart": "1"}), labelled({"chart": "2"}), drift=(Drift(("a",)),)), False),
    ],
)
def test_objects_that_change_only_in_version_labels_are_counted(difference, is_counted):
    text = text_of(release(difference))
    assert ("1 object changes only in version labels" in text, str(WEB) in text) == (is_counted, not is_counted)
    assert f"{WEB} will be updated" in text_of(release(difference), Detail.WHOLE)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (None, role(("get", "apps", "deployments/scale")), [(("get",), ("deployments.apps/scale",))]),
        (role(("get", "", "pods")), role(("get,list", "", "pods")), [(("list",), ("pods",))]),
        (role(("get", "", "pods,nodes")), role(("get", "", "nodes"), ("get", "", "pods")), []),
        (role(("*", "*", "*")), role(("get", "", "secrets")), []),
        (role(("get", "", "pods")), role(("*", "", "pods")), [(("*",), ("pods",))]),
        (role(("get", "", "secrets", "a")), role(("get", "", "secrets")), [(("get",), ("secrets",))]),
        (role(("get", "", "secrets")), role(("get", "", "secrets", "a")), []),
        (role(), {"rules": [{"verbs": ["get"], "nonResourceURLs": ["/metrics"]}]}, [(("get",), ("/metrics",))]),
        (role(), {"rules": UNKNOWN}, [(("(known after apply)",), ("(known after apply)",))]),
    ],
)
def test_rights_gained(before, after, expected):
    assert rights_gained(before, after) == expected


def test_a_release_opens_with_its_summary():
    job = pods(a="tools:1")
    job["spec"]["template"]["spec"]["containers"][0] |= {"command": ["sh", "-c"], "args": ["drop all", sensitive("x")]}
    change = release(
        update(pods(a="a:1"), pods(a="a:2"), restarts_pods=True),
        ObjectDifference(ROLE, Action.CREATE, None, role(("get", "", "secrets"))),
        ObjectDifference(WEB._replace(name="old"), Action.DELETE, pods()),
        hooks=(Hook("pre-upgrade", JOB, job),),
        provisional_because="it waits",
    )
    assert [line.removeprefix("  #   ") for line in text_of(change).splitlines()[1:17]] == [
        "Chart: shop 1.0.0 -> 2.0.0, app version 7.1 -> 8.0",
        "This preview is provisional, as it waits. Apply makes it again.",
        *("Images:", "  a:1 -> a:2, in Deployment web"),
        *("Pods that restart:", f"  {WEB}"),
        *("Objects added:", f"  {ROLE}"),
        *("Objects removed:", "  Deployment ns/old"),
        *("Objects changed:", f"  {WEB}"),
        *("Rights gained:", f"  {ROLE}: get on secrets"),
        *("Hooks that will run:", f"  pre-upgrade: {JOB} runs tools:1: sh -c 'drop all' (sensitive value)"),
    ]


@pytest.mark.parametrize("runs_helm", [True, False])
def test_an_update_without_helm_says_that_there_is_no_new_revision(runs_helm):
    change = release(update({}, {}, restarts_pods=True), forces_upgrade=runs_helm)
    assert ("no new revision" in text_of(change)) is not runs_helm


def test_one_changed_line_of_long_values_is_shown():
    old = "".join(f"key{number}: {number}\n" for number in range(120))
    before, after = ({"values": ListValue(["a: 1", each])} for each in (old, old.replace("key70: 70", "key70: new")))
    text = text_of(release(before=before, after=after))
    assert ("- key70: 70" in text, "+ key70: new" in text, "key10:" in text) == (True, True, False)


@pytest.mark.parametrize(("releases", "maps"), [(1, 20), (7, 20), (60, 20)])
def test_every_summary_survives_in_a_comment(releases, maps):
    def data(word):
        return {"data": {f"key{number}": word * 30 for number in range(50)}}

    objects = [update(data("a"), data("b"), Identity("", "ConfigMap", "ns", f"c{each}")) for each in range(maps)]
    changes = [
        release(*objects, update(pods(a="a:1"), pods(a=f"a:2.{each}")), name=f"r{each}") for each in range(releases)
    ]
    comment = plan_markdown(plan_of(*changes, warnings=[warning("Long", "line\n" * 9000)]))
    assert len(comment.encode()) <= 65_536
    assert comment.count("Chart: shop 1.0.0 -> 2.0.0") >= releases
    assert all(f"a:1 -> a:2.{each}," in comment for each in range(releases))
    assert releases > 7 or '"a:1" -> "a:2.0"' in comment


def test_the_same_change_of_labels_is_shown_once():
    objects = [
        update(labelled({"own": name}), labelled({"own": name, "team": team}), WEB._replace(name=name))
        for name, team in (("a", "shop"), ("b", "shop"), ("c", "other"))
    ]
    text = text_of(release(*objects))
    assert [text.count(each) for each in ('"shop"\n', '"other"', "labels change as those of Deployment ns/a")] == [
        1
    ] * 3


def test_a_binding_says_who_gains_a_role():
    def binding(*names):
        subjects = [{"kind": "Group", "name": each} for each in names]
        return {"roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}, "subjects": subjects}

    change = release(update(binding("old"), binding("old", "all"), ROLE._replace(kind="ClusterRoleBinding")))
    assert "ClusterRoleBinding web: ClusterRole cluster-admin for Group all\n" in text_of(change)
