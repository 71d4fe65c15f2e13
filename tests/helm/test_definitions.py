"""The CRDs of a chart, which Helm never upgrades, against the real plugin and API server."""

import json

import pytest


def write_definition(path, group, kind, fields, version="v1"):
    spec = {"type": "object", "required": [], "properties": {name: {"type": "string"} for name in fields}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.lower()}s.{group}", "creationTimestamp": None},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(definition))


@pytest.mark.parametrize("shop", [2, 3], indirect=True)
def test_a_subcharts_crds_are_reviewed_and_upgraded_on_request(shop, cli, live):
    group, chart = f"{shop.namespace}.example.com", shop.path / "chart"
    crds = chart / "charts" / "kinds" / "crds"
    write_definition(crds / "widget.yaml", group, "Widget", ["size", "colour"])
    write_definition(chart / "templates" / "gizmo.yaml", group, "Gizmo", ["mass"])
    (crds.parent / "Chart.yaml").write_text("{apiVersion: v2, name: kinds, version: 1.0.0}")

    def release(kind, body="", **values):
        extra = {"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": "one"}, "spec": {"size": "L"}}
        return shop.release(f"wait = false\n{body}", extra=json.dumps(extra), **values)

    def fields():
        schema = live("crd", f"widgets.{group}")["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        return list(schema["properties"]["spec"]["properties"])

    release("Widget").apply()
    write_definition(crds / "widget.yaml", group, "Widget", ["colour"])
    write_definition(crds / "gadget.yaml", group, "Gadget", ["size"])
    write_definition(chart / "templates" / "gizmo.yaml", group, "Gizmo", [])
    warnings = release("Widget", imgae="web:2").warnings()
    for expected in (
        f"gadgets.{group}, which the cluster lacks",
        f"drops spec.size, set in 1 Widget ({shop.namespace}/one)",
        "drops spec.mass",
        '"imgae". Did you mean "image"?',
    ):
        assert expected in warnings

    cli(release("Gadget").path, "plan", "-upgrade-crds", "-out=saved").checked()
    assert fields() == ["colour", "size"]
    cli(shop.path, "apply", "saved").checked()
    assert (fields(), live(f"gadgets.{group}", "one")["spec"]) == (["colour"], {"size": "L"})

    if shop.major == 3:
        write_definition(crds / "widget.yaml", group, "Widget", ["colour"], version="v2")
        assert "would strand stored objects" in shop.refusal(upgrade_crds=True)
        write_definition(crds / "widget.yaml", group, "Widget", ["colour", "shape"])
        assert shop.apply(upgrade_crds=True).counts.changed == 1
        assert (fields(), len(shop.revisions)) == (["colour", "shape"], 2)
        assert shop.plan(upgrade_crds=True).is_empty
    else:
        write_definition(crds / "widget.yaml", group, "Widget", ["shape"])
        rival = f'resource "kubectl_manifest" "rival" {{\n yaml_body = file("{shop.path}/rival.json")\n}}'
        write_definition(crds / "gear.yaml", group, "Gear", ["teeth"])
        write_definition(shop.path / "rival.json", group, "Gear", ["cogs"])
        assert "would overwrite what kubectl_manifest.rival" in release("Gadget", before=rival).refusal(
            upgrade_crds=True
        )
        assert not release("Gadget", "skip_crds = true").change(upgrade_crds=True).definitions


def test_render_names_the_releases_that_it_leaves_out(tmp_path, offline_cli):
    (tmp_path / "main.tf").write_text('resource "helm_release" "shop" {\n name = "shop"\n chart = "./chart"\n}\n')
    said = offline_cli(tmp_path, "render").checked().err
    assert "Helm releases are left out" in said
    assert "helm_release.shop" in said
