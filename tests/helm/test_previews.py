"""Charts that only Helm's own run can judge, and plans that have gone stale."""

import json
import shutil

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.values import UNKNOWN, unmark_deep
from hclk8s.providers.helm.charts import chart_files, digest_of
from hclk8s.providers.helm.installed.coming_kinds import with_kinds
from hclk8s.providers.helm.previews.recorder import Recorder
from hclk8s.providers.helm.previews.stand_ins import with_stand_ins
from tests.support.web import pages, serving

both_versions = pytest.mark.parametrize("shop", [2, 3], indirect=True)
NO_WAIT = "wait = false"


def definition(group):
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": group, "scope": "Cluster", "names": {"kind": "Cart", "plural": "carts"}, "versions": [version]}
    about = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return about | {"metadata": {"name": f"carts.{group}"}, "spec": spec}


def only(shop, template, **files):
    """Make this the chart's one template."""
    for name, text in {"templates/all.yaml": template, **files}.items():
        (shop.path / "chart" / name).parent.mkdir(exist_ok=True)
        (shop.path / "chart" / name).write_text(text.replace("GROUP", f"{shop.namespace}.example.test"))
    return shop


def config_map(name, value):
    return f"---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{a: {value}}}}}\n"


CLAIM = """---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
"""
LOOKING_UP = """
{{- if not (lookup "v1" "Secret" .Release.Namespace "given") }}{{ fail "no Secret" }}{{ end }}
{{- if not (.Capabilities.APIVersions.Has "GROUP/v1/Cart") }}{{ fail "no carts" }}{{ end }}
{{- $old := lookup "v1" "Secret" .Release.Namespace "once" }}
apiVersion: v1
kind: Secret
metadata: {name: once}
immutable: true
data:
  password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}
---
{apiVersion: GROUP/v1, kind: Cart, metadata: {name: first}}
"""


@both_versions
def test_a_chart_may_look_things_up_and_use_its_own_definitions(shop, by_hand, live):
    script = shop.path / "rename"
    script.write_text("#!/bin/sh\nsed s/WRONG/right/\n")
    script.chmod(0o755)
    post_renderer = f'postrender {"=" if shop.major == 3 else ""} {{ binary_path = "{script}" }}\n{NO_WAIT}'
    template = LOOKING_UP + config_map("WRONG", '"{{ .Values.image }}"')
    only(shop, template, **{"crds/cart.yaml": json.dumps(definition("GROUP"))}).release(post_renderer)
    assert "no Secret" in shop.refusal()
    by_hand("create", "secret", "generic", "given")
    created = {each.identity.kind: each for each in shop.change().objects}
    assert created.keys() == {"ConfigMap", "Secret", "Cart", "CustomResourceDefinition"}
    assert (created["ConfigMap"].identity.name, created["Cart"].identity.namespace) == ("right", "")
    assert unmark_deep(created["Secret"].after)[0]["data"] == {"password": UNKNOWN}
    assert live("configmap", "right") is None
    shop.apply()
    assert shop.release(post_renderer, image="web:2").objects() == {"ConfigMap right": "update"}


def test_an_object_in_the_way_is_helms_own_error_unless_it_is_taken_over(shop, by_hand):
    by_hand("create", "configmap", "web", "--from-literal=a=theirs")
    assert "cannot be imported into the current release" in only(shop, config_map("web", "ours")).refusal()
    (taken,) = shop.release("take_ownership = true").change().objects
    assert (taken.action, taken.before["data"], taken.after["data"]) == ("update", {"a": "theirs"}, {"a": "ours"})


def test_an_atomic_install_does_not_take_over_a_claim_that_its_failure_would_delete(shop, by_hand):
    (shop.path / "claim.yaml").write_text(CLAIM)
    by_hand("apply", "-f", str(shop.path / "claim.yaml"))
    assert "Set atomic = false" in only(shop, CLAIM).release("take_ownership = true\natomic = true").refusal()
    assert [each.is_taken_over for each in shop.release("take_ownership = true").change().objects] == [True]


def test_a_release_gets_the_object_of_a_block_only_if_that_block_goes(shop, live):
    block = 'resource "kubernetes_config_map_v1" "web" {\n metadata {\n name = "web"\n namespace = "NS"\n}\n}'
    only(shop, "{{ .Values.extra }}").release(NO_WAIT, before=block).apply()
    taken = config_map("web", "chart")
    assert "is in the release's way" in shop.release(NO_WAIT, before=block, extra=taken).refusal()
    assert shop.release(NO_WAIT, extra=taken).objects() == {"ConfigMap web": "create"}
    shop.settle()
    assert live("configmap", "web")["data"] == {"a": "chart"}


def test_an_entry_that_is_null_goes_at_the_first_upgrade_and_is_not_missed(shop, live):
    only(shop, config_map("web", "{{ .Values.unset | quote }} ") + config_map("other", "{{ .Values.image }}"))
    shop.release(NO_WAIT, image="a").settle()
    assert live("configmap", "web")["data"] == {"a": ""}
    assert shop.release(NO_WAIT, image="b").objects() == {"ConfigMap other": "update", "ConfigMap web": "update"}
    shop.settle()
    assert "data" not in live("configmap", "web")
    assert shop.release(NO_WAIT, image="c").objects() == {"ConfigMap other": "update"}


def test_a_null_map_loses_what_others_added_and_a_secret_keeps_its_dropped_text(shop, by_hand, live):
    template = """
{apiVersion: v1, kind: Secret, metadata: {name: texts}, stringData: {{ .Values.extra }} }
---
{apiVersion: v1, kind: Secret, metadata: {name: filled}, data: null}
"""
    only(shop, template).release(NO_WAIT, extra="{a: one, b: two}").apply()
    by_hand("patch", "secret", "filled", "--patch", '{"stringData": {"added": "by-a-rotator"}}')
    (emptied,) = shop.release(NO_WAIT, extra="{a: one}").change().objects
    assert (emptied.identity.name, list(emptied.before["data"])) == ("filled", ["added"])
    assert emptied.before["data"]["added"].marks
    shop.settle()
    assert (list(live("secret", "texts")["data"]), live("secret", "filled").get("data")) == (["a", "b"], None)


def test_a_replacement_is_previewed_as_if_the_old_release_had_gone(shop):
    only(shop, config_map("web", "{{ .Release.Name }}")).release(NO_WAIT).apply()
    assert [each.action for each in shop.change(replace=("helm_release.shop",)).objects] == ["delete", "create"]
    shop.apply(replace=("helm_release.shop",), strict=True)
    assert [each.action for each in shop.edit('name = "shop"', 'name = "other"').change().objects] == [
        "delete",
        "create",
    ]
    shop.settle()


@both_versions
def test_a_late_value_gets_a_stand_in_of_the_type_that_the_schema_wants(shop, live):
    schema = json.dumps({"properties": {"port": {"type": "integer"}}})
    only(shop, config_map("late", '"{{ .Values.port }}"') + config_map("fixed", "b"), **{"values.schema.json": schema})
    change = shop.release(shop.setting("set", "port", 'formatdate("YYYY", timestamp())') + f"\n{NO_WAIT}").change()
    assert [each.after["data"]["a"] for each in change.objects] == ["b", UNKNOWN]
    assert "known only after apply" in change.provisional_because
    shop.apply()
    assert live("configmap", "late")["data"]["a"].isdigit()


def test_a_release_may_use_the_kinds_of_one_that_it_depends_on(shop):
    only(shop, "{{ .Values.extra }}")
    cart = {"apiVersion": "NS.example.test/v1", "kind": "Cart", "metadata": {"name": "a"}}
    values = json.dumps(json.dumps({"extra": json.dumps(definition("NS.example.test"))}))
    arguments = f'name = "kinds"\n namespace = "NS"\n chart = "./chart"\n values = [{values}]'
    first = f'resource "helm_release" "kinds" {{\n {arguments}\n}}'
    shop.release(f"depends_on = [helm_release.kinds]\n{NO_WAIT}", before=first, extra=json.dumps(cart))
    change = shop.plan().changes[1]
    assert ([each.identity.kind for each in change.objects], change.unchecked) == (["Cart"], False)
    assert "waits for another change" in change.provisional_because
    shop.apply()


def test_a_saved_plan_is_stale_after_an_upgrade_by_hand_or_a_second_publication(shop, cli):
    served = {}
    with serving(pages(served)) as url:

        def publish(value):
            """Helm's record holds no subchart, so an edit to one is the hardest to notice."""
            (shop.path / "chart/charts/part/templates").mkdir(parents=True, exist_ok=True)
            subchart = {
                "charts/part/Chart.yaml": json.dumps({"apiVersion": "v2", "name": "part", "version": "1.0.0"}),
                "charts/part/templates/all.yaml": config_map("part", value),
            }
            only(shop, config_map("web", "x{{ .Values.port }}"), **subchart)
            shop.helm("package", "chart", "--destination=repository")
            shop.helm("repo", "index", "repository", f"--url={url}")
            served.update({f"/{each.name}": each.read_bytes() for each in (shop.path / "repository").iterdir()})

        def save(port):
            shop.release(f'repository = "{url}"\n version = "1.0.0"\n{NO_WAIT}', port=port).edit("./chart", "shop")
            cli(shop.path, "plan", "-out=saved").checked()

        publish("first")
        save(1)
        publish("second")
        assert "has published another chart as shop 1.0.0" in cli(shop.path, "apply", "saved").err
        shop.apply()
        index = served.pop("/index.yaml")
        assert shop.plan().is_empty, "An unchanged release needs no download."
        served["/index.yaml"] = index
        save(2)
        shop.helm("upgrade", "shop", "./chart")
        assert "had revision 1, and now has revision 2" in cli(shop.path, "apply", "saved").err
        assert len(shop.revisions) == 2


def test_a_chart_in_the_folder_itself_settles_and_only_an_edit_to_its_objects_counts(shop):
    only(shop, config_map("web", '"{{ .Files.Get "note.txt" }}{{ randAlpha 4 }}"'), **{"note.txt": "one"})
    shutil.copytree(shop.path / "chart", shop.path, dirs_exist_ok=True)
    (shop.path / ".helmignore").write_text(".terraform\nchart\nstate\n")
    shop.release(NO_WAIT).edit('"./chart"', "path.module").settle()
    (shop.path / "README").write_text("Nothing reads this.")
    assert shop.plan().is_empty
    (shop.path / "templates" / "more.yaml").write_text(config_map("more", "b"))
    assert shop.objects()["ConfigMap more"] == "create"
    with shop.project() as project:
        plan = project.plan()
        (shop.path / "templates" / "more.yaml").unlink()
        with pytest.raises(DiagnosticError, match="not those that were planned"):
            project.apply(plan)


def test_a_charts_digest_follows_links_and_passes_over_how_a_subchart_was_packed(tmp_path):
    def digest():
        return digest_of(chart_files(chart))

    chart, elsewhere = tmp_path / "chart", tmp_path / "elsewhere"
    (chart / "charts").mkdir(parents=True)
    elsewhere.mkdir()
    (chart / "templates").symlink_to(elsewhere)
    (elsewhere / "a.yaml").write_text("one")
    digests = []
    for owner in ("root", None):
        (elsewhere / "a.yaml").touch()
        packed = shutil.make_archive(tmp_path / "packed", "gztar", elsewhere, owner=owner)
        shutil.move(packed, chart / "charts" / "sub.tgz")
        digests.append(digest())
    (elsewhere / "a.yaml").write_text("two")
    assert digests[0] == digests[1] != digest()


@pytest.mark.parametrize(
    ("files", "edited", "counts"),
    [
        ({"templates/a": "{{ tpl .Values.conf . }}"}, "files/a.txt", True),
        ({"templates/a": "a: b"}, "files/a.txt", False),
        ({".helmignore": "/config"}, "templates/config/a.yaml", True),
        ({".helmignore": "/config", "templates/a": ".Files"}, "config/a.yaml", False),
        ({"main.tf": "", "templates/a": '{{ .Files.Get "a.txt" }}'}, "a.txt", True),
        ({"main.tf": "", "templates/a": '{{ .Files.Glob "*.txt" }}'}, "a.txt", True),
        ({"main.tf": "", "templates/a": '{{ .Files.Get "a.txt" }}'}, "tfplan", False),
    ],
)
def test_a_file_counts_as_the_charts_if_a_template_may_read_it(tmp_path, files, edited, counts):
    for name, text in {**files, edited: "a"}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (edited in chart_files(tmp_path)) is counts


def test_an_unknown_document_stays_as_it_was_and_an_unknown_chart_has_no_stand_in():
    release = {"chart": "a", "values": ["x: 1", UNKNOWN], "set": [{"name": "a", "value": UNKNOWN}], "set_list": None}
    first, second = next(with_stand_ins(release, {"values": ["x: 0", "y: 2"]}))
    assert first["values"] == second["values"] == ["x: 1", "y: 2"]
    assert first["set"] != second["set"]
    assert list(with_stand_ins(release | {"chart": UNKNOWN}, None)) == []


def test_a_server_with_no_aggregated_discovery_gains_the_kinds_too():
    definitions = [definition("example.test")]
    (group,) = with_kinds("/apis", {"kind": "APIGroupList", "groups": []}, definitions)["groups"]
    assert group["versions"] == [{"groupVersion": "example.test/v1", "version": "v1"}]
    assert [each["name"] for each in with_kinds("/apis/example.test/v1", None, definitions)["resources"]] == ["carts"]
    assert with_kinds("/apis/example.test/v2", None, definitions) is None


@pytest.mark.parametrize(
    ("method", "path", "has_token", "status"),
    [
        ("GET", "/api/v1/secrets", False, 401),
        ("GET", "/api/v1/pods?watch=true", True, 403),
        *((each, "/api/v1/namespaces/a/configmaps/b", True, 403) for each in ("PUT", "PATCH", "DELETE")),
    ],
)
def test_the_recorder_passes_on_no_write_and_nothing_without_its_token(method, path, has_token, status):
    recorder = Recorder(upstream=None)
    token = "/" + recorder.url.rpartition("/")[2] if has_token else ""
    try:
        assert recorder.answer(method, token + path, "*/*", b"{}").status == status
    finally:
        recorder.close()
