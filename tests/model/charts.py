"""Seeded charts in two versions, assembled from the things that make a release hard to foresee.

A part is a function that adds itself to a `Scenario`. Its templates tell the versions apart by `.Values.step`.
"""

import json
import random
import shutil

import pytest

INSTALL, UPGRADE = STEPS = (1, 2)
KEEP = {"helm.sh/resource-policy": "keep"}


class Scenario:
    """A chart's files, the release's arguments, and what is done by hand before each step."""

    def __init__(self, namespace, parts, *, seed=0, major=3, api=None):
        self.namespace, self.parts, self.seed, self.major, self.api = namespace, parts, seed, major, api
        self.random = random.Random(seed)
        self.files, self.by_hand, self.options = ({step: kind() for step in STEPS} for kind in (dict, list, dict))
        self.arguments, self.blocks, self.values, self.dependencies = [], [], {step: {} for step in STEPS}, []
        self.versions = {INSTALL: "1.0.0", UPGRADE: "2.0.0"}
        for part in (workload, *parts):
            part(self)

    def some_steps(self):
        """The versions that have a part: the upgrade keeps it, brings it or takes it away."""
        return self.random.choice([STEPS, STEPS, (INSTALL,), (UPGRADE,)]) if self.seed else STEPS

    def add(self, path, text, steps=STEPS):
        for step in steps:
            self.files[step][path] = text

    def template(self, name, *documents, steps=None):
        self.add(f"templates/{name}.yaml", "\n---\n".join(documents), steps or self.some_steps())

    def create(self, kind, name, metadata=(), **members):
        metadata = {"name": name, "namespace": self.namespace, **dict(metadata)}
        return self.api.create({"apiVersion": "v1", "kind": kind, "metadata": metadata, **members})

    def prepare(self, step, folder):
        """Write that step's chart and configuration, and do what is done by hand before it."""
        chart = folder.path / "chart"
        shutil.rmtree(chart, ignore_errors=True)
        about = {"apiVersion": "v2", "name": "shop", "version": self.versions[step], "dependencies": self.dependencies}
        defaults = {"step": step, "global": {"tier": f"tier-{step}"}, **self.values[step]}
        files = {"Chart.yaml": json.dumps(about), "values.yaml": json.dumps(defaults), **self.files[step]}
        for path, text in files.items():
            (chart / path).parent.mkdir(parents=True, exist_ok=True)
            (chart / path).write_text(text)
        arguments = ['name = "shop"', 'namespace = "NS"', 'chart = "./chart"', "wait = false", *self.arguments]
        text = "\n".join([*self.blocks, 'resource "helm_release" "shop" {', *arguments, "}", ""])
        folder.write(text.replace("STEP", str(step)))
        for action in self.by_hand[step]:
            action(folder)


def manifest(kind, name, body="", annotations=(), api_version="v1"):
    metadata = f"  name: {name}\n" + (f"  annotations: {json.dumps(annotations)}\n" if annotations else "")
    return f"apiVersion: {api_version}\nkind: {kind}\nmetadata:\n{metadata}{body}\n"


def config_map(name, value="fixed", annotations=()):
    return manifest("ConfigMap", name, f'data:\n  value: "{value}"', annotations)


def deployment(name, container="", pod="", replicas=0):
    body = f"""spec:
  replicas: {replicas}
  selector:
    matchLabels: {{app: {name}}}
  template:
    metadata:
      labels: {{app: {name}}}
    spec:
      {pod}
      containers:
        - name: main
          {container or "image: web:1"}"""
    return manifest("Deployment", name, body, api_version="apps/v1")


def workload(scenario):
    for step in STEPS:
        names = scenario.random.sample("ABCD", 2)
        env = json.dumps([{"name": each, "value": scenario.random.choice("xy")} for each in names])
        container = f"image: web:{step}\n          env: {env}\n          resources: {{requests: {{cpu: 0.{step}}}}}"
        scenario.template("workload", deployment("web", container), config_map(f"only-{step}"), steps=[step])


def looked_up_password(scenario):
    body = """immutable: true
data:
  {{- $old := lookup "v1" "Secret" .Release.Namespace "password" }}
  password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}"""
    scenario.template("password", manifest("Secret", "password", body))


def left_out_if_it_exists(scenario):
    scenario.create("ConfigMap", "existing", data={"value": "by hand"})
    condition = '{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "existing") }}'
    scenario.template("existing", f"{condition}\n{config_map('existing')}{{{{ end }}}}")


def fails_without_a_secret(scenario):
    scenario.create("Secret", "licence", stringData={"key": "a-licence-key"})
    check = """{{ $found := lookup "v1" "Secret" .Release.Namespace "licence" }}
{{ if not $found }}{{ fail "no licence" }}{{ end }}
"""
    copy = manifest("Secret", "copy", 'stringData: {key: "{{ $found.data.key | b64dec }}-{{ .Values.step }}"}')
    scenario.template("licence", check + copy)


def widget_definition(scenario, spec_schema):
    group = f"{scenario.namespace}.example.test"
    schema = {"type": "object", "properties": {"spec": {"type": "object", **spec_schema}}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}],
    }
    body = f"spec: {json.dumps(spec)}"
    return manifest("CustomResourceDefinition", f"widgets.{group}", body, api_version="apiextensions.k8s.io/v1")


def own_definition(scenario):
    group = f"{scenario.namespace}.example.test"
    scenario.add("crds/widget.yaml", widget_definition(scenario, {"x-kubernetes-preserve-unknown-fields": True}))
    check = f'{{{{ if not (.Capabilities.APIVersions.Has "{group}/v1") }}}}{{{{ fail "no widgets" }}}}{{{{ end }}}}\n'
    body = "spec:\n  size: {{ .Values.step }}\n  only{{ .Values.step }}: true\n  sizes: [0, {{ .Values.step }}]"
    scenario.template("widget", check + manifest("Widget", "widget", body, api_version=f"{group}/v1"))


def random_value(scenario):
    scenario.template("random-value", config_map("random", "{{ randAlphaNum 12 }}"))


def random_name(scenario):
    scenario.template("random-name", config_map("run-{{ randAlpha 10 | lower }}"))


def knows_its_revision(scenario):
    scenario.template("stage", config_map("stage", "{{ .Release.IsUpgrade }} {{ .Release.Revision }}"))


def hooks(scenario):
    events = {
        "before": {"helm.sh/hook": "pre-install,pre-upgrade"},
        "after": {"helm.sh/hook": "post-install,post-upgrade", "helm.sh/hook-delete-policy": "hook-succeeded"},
        "on-upgrade": {"helm.sh/hook": "post-upgrade"},
        "on-delete": {"helm.sh/hook": "pre-delete"},
        "on-test": {"helm.sh/hook": "test"},
    }
    scenario.template("hooks", *(config_map(name, "{{ .Values.step }}", each) for name, each in events.items()))


def post_renderer(scenario):
    """The Deployment is valid only afterwards."""
    arguments = '{\n binary_path = "sed"\n args = ["s/to-be-counted/0/; s/image: web:/image: mirror.test\\\\/web:/"]\n}'
    scenario.arguments.append(f"postrender {arguments}" if scenario.major == 2 else f"postrender = {arguments}")
    scenario.template("post-rendered", deployment("rendered", replicas="to-be-counted"))


def taken_over(scenario):
    """Version 2 of the plugin has no `take_ownership`, and `upgrade_install` ignores it. They need Helm's marks."""
    can_take = scenario.major == 3 and installed_over_another not in scenario.parts
    owner = {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": scenario.namespace}
    marks = {} if can_take else {"labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": owner}
    spec = {"type": "NodePort", "selector": {"app": "old"}, "ports": [{"port": 80}]}
    spec["ports"][0]["nodePort"] = scenario.create("Service", "taken", marks, spec=spec)["spec"]["ports"][0]["nodePort"]
    if can_take:
        scenario.arguments.append("take_ownership = true")
    scenario.template("taken", manifest("Service", "taken", f"spec: {json.dumps(spec | {'selector': {'app': 'web'}})}"))


def misplaced_field(scenario):
    pod = 'imagePullPolicy: {{ ternary "Always" "Never" (eq (int .Values.step) 1) }}'
    scenario.template("misplaced", deployment("misplaced", "image: web:{{ .Values.step }}", pod))


def kept(scenario):
    """The upgrade drops three objects: one kept by its manifest, one kept by hand, and one no longer kept."""
    documents = config_map("kept", annotations=KEEP), config_map("now-kept"), config_map("was-kept", annotations=KEEP)
    scenario.template("kept", *documents, steps=[INSTALL])

    def annotate(_):
        live = scenario.api.list("v1", "ConfigMap", scenario.namespace)
        scenario.api.edit(live["now-kept"], lambda each: each["metadata"]["annotations"].update(KEEP), "kubectl-edit")
        scenario.api.edit(live["was-kept"], lambda each: each["metadata"]["annotations"].pop(*KEEP), "kubectl-edit")

    scenario.by_hand[UPGRADE].append(annotate)


def list_document(scenario):
    names = "listed", "listed-{{ .Values.step }}"
    items = [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": each}, "data": {"step": "{{ .Values.step }}"}}
        for each in names
    ]
    scenario.template("list", f"apiVersion: v1\nkind: List\nitems: {json.dumps(items)}")


def repeated_variable(scenario):
    last = scenario.random.choice(["second", "step-{{ .Values.step }}"])
    container = "image: web:{{ .Values.step }}\n          env: [{name: A, value: first}, {name: A, value: LAST}]"
    scenario.template("repeated", deployment("repeated", container.replace("LAST", last)))


def one_port_for_two_protocols(scenario):
    """Helm's patch takes the two for one: it adds no twin, and removes both."""
    ports = [
        {"name": "web", "port": 80},
        *({"name": each.lower(), "port": 53, "protocol": each} for each in ("TCP", "UDP")),
    ]
    for step, count in zip(STEPS, scenario.random.choice([(2, 3), (3, 2)]) if scenario.seed else (2, 3), strict=True):
        scenario.template(
            "dns", manifest("Service", "dns", f"spec: {json.dumps({'ports': ports[:count]})}"), steps=[step]
        )


def subchart(scenario):
    scenario.dependencies += [{"name": "cache", "version": "1.0.0", "condition": "cache.enabled"}]
    enabled = scenario.some_steps()
    for step in STEPS:
        scenario.values[step]["cache"] = {"enabled": step in enabled}
    scenario.add("charts/cache/Chart.yaml", json.dumps({"apiVersion": "v2", "name": "cache", "version": "1.0.0"}))
    scenario.add("charts/cache/templates/cache.yaml", config_map("cache", "{{ .Values.global.tier }}"))


def late_value(scenario):
    """Only apply knows it, and the schema wants an integer."""
    scenario.blocks.append('resource "terraform_data" "late" {\n input = 4STEP\n}')
    entry = '{\n name = "late"\n value = terraform_data.late.output\n}'
    scenario.arguments.append(f"set {entry}" if scenario.major == 2 else f"set = [{entry}]")
    scenario.add("values.schema.json", json.dumps({"type": "object", "properties": {"late": {"type": "integer"}}}))
    scenario.template("late", config_map("late", "{{ .Values.late }}"))


def meddled_with(scenario):
    """Before the upgrade, someone edits a value, adds another, and deletes an object."""
    body = 'data: {edited: declared, changing: "{{ .Values.step }}"}'
    scenario.template("meddled", manifest("ConfigMap", "edited", body), config_map("deleted"), steps=STEPS)

    def meddle(_):
        live = scenario.api.list("v1", "ConfigMap", scenario.namespace)
        edits = {"edited": "by hand", "added": "by hand"}
        scenario.api.edit(live["edited"], lambda each: each["data"].update(edits), "kubectl-edit")
        scenario.api.delete(live["deleted"])

    scenario.by_hand[UPGRADE].append(meddle)


def emptied_map(scenario):
    """Helm takes away the whole map, with what a program has added to it."""
    scenario.template("emptied", config_map("emptied"), steps=[INSTALL])
    scenario.template("emptied", manifest("ConfigMap", "emptied"), steps=[UPGRADE])

    def add(_):
        live = scenario.api.list("v1", "ConfigMap", scenario.namespace)["emptied"]
        scenario.api.edit(live, lambda each: each["data"].update(added="by a program"), "an-operator")

    scenario.by_hand[UPGRADE].append(add)


def blanks(scenario):
    """Charts often render a key with nothing after it."""
    for step, value in zip(STEPS, scenario.random.sample(["", "{}", "{disk: fast}"], 2), strict=True):
        pod = f"nodeSelector: {value}\n      tolerations:\n      hostNetwork: false"
        scenario.template("blanks", deployment("blanks", pod=pod), steps=[step])


def plain(_):
    """A first install, and an upgrade to a new version."""


def replaced(scenario):
    scenario.options[UPGRADE]["replace"] = ("helm_release.shop",)


def edited_under_one_version(scenario):
    scenario.versions[UPGRADE] = scenario.versions[INSTALL]


def installed_over_another(scenario):
    """`upgrade_install` meets a release that was made by hand, and deletes what that had."""
    scenario.arguments.append("upgrade_install = true")

    def install(folder):
        chart = _other_chart(folder, config_map("by-hand"), config_map("only-1", "other"))
        if (folder.path / "chart" / "crds").exists():  # An upgrade installs none.
            shutil.copytree(folder.path / "chart" / "crds", chart / "crds")
        folder.helm("install", "shop", chart)

    scenario.by_hand[INSTALL].append(install)


def after_a_failed_upgrade(scenario):
    """It made a ConfigMap before the server refused its Service."""

    def fail(folder):
        chart = _other_chart(folder, config_map("stray"), manifest("Service", "bad", "spec: {ports: [{port: 99999}]}"))
        with pytest.raises(AssertionError, match="UPGRADE FAILED"):
            folder.helm("upgrade", "shop", chart)

    scenario.by_hand[UPGRADE].append(fail)


def forced(scenario):
    """Helm writes each object whole, and does not patch it."""
    scenario.arguments.append("force_update = true")


def _other_chart(folder, *documents):
    chart = folder.path / "other"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text(json.dumps({"apiVersion": "v2", "name": "shop", "version": "0.1.0"}))
    (chart / "templates" / "all.yaml").write_text("---\n".join(documents))
    return chart


PARTS = (
    looked_up_password,
    left_out_if_it_exists,
    fails_without_a_secret,
    own_definition,
    random_value,
    random_name,
    knows_its_revision,
    hooks,
    post_renderer,
    taken_over,
    misplaced_field,
    kept,
    list_document,
    repeated_variable,
    one_port_for_two_protocols,
    subchart,
    late_value,
    meddled_with,
    emptied_map,
    blanks,
)
#: The ways for the two steps to go.
TURNS = (plain, replaced, edited_under_one_version, installed_over_another, after_a_failed_upgrade, forced)


def parts_of(seed):
    """Seed 0 has every part. Any other has about half of them, and takes the turns in rotation."""
    if not seed:
        return PARTS
    chance = random.Random(f"parts {seed}")
    return [*(each for each in PARTS if chance.random() < 0.5), TURNS[seed % len(TURNS)]]
