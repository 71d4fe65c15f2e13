"""Which values a chart has certainly never heard of."""

import base64
import json

import pytest

from hclk8s.providers.helm.plan.stray_values import stray_values

DEFAULTS = {"replicaCount": 1, "image": {"tag": "1", "pullPolicy": "Always"}, "labels": {"tier": "web"}, "env": {}}
TEMPLATE = "replicas: {{ .Values.replicaCount }} {{ $.Values.image.tag }} {{ toYaml .Values.labels }}"
DATABASE = {"metadata": {"dependencies": [{"name": "postgresql", "alias": "db", "condition": "storage.enabled"}]}}


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def strays(values, template="", manifest="", **parts):
    chart = {"values": DEFAULTS, "templates": [{"name": "templates/a.yaml", "data": encoded(TEMPLATE + template)}]}
    return {".".join(each.path): each.near for each in stray_values(values, chart | parts, manifest)}


@pytest.mark.parametrize(
    ("values", "chart", "expected"),
    [
        ({"replicacount": 2}, {}, {"replicacount": "replicaCount"}),
        ({"replicas": 2}, {}, {"replicas": "replicaCount"}),
        ({"image": {"tga": "2"}}, {}, {"image.tga": "tag"}),
        ({"imgae": {"tag": "2"}}, DATABASE, {"imgae": "image"}),
        ({"tag": "2"}, {}, {"tag": ""}),
        ({"image": {"tga": "2"}}, {"template": "{{ if .Values.image }}"}, {"image.tga": "tag"}),
        ({"hostnme": "a"}, {"template": "{{ .Values.hostname }}"}, {"hostnme": "hostname"}),
        ({"image": {"tga": 1}}, {"template": '{{ index .Values "a-b" "image" }}'}, {"image.tga": "tag"}),
        ({"old": 1}, {"template": "{{/* .Values.old */}}"}, {"old": ""}),
        ({"imgae": 1}, {"template": '{{ toYaml (index .Values "a-b") }}'}, {"imgae": "image"}),
    ],
)
def test_a_key_that_nothing_can_read_is_named(values, chart, expected):
    assert strays(values, **chart) == expected


@pytest.mark.parametrize(
    ("values", "chart"),
    [
        ({"labels": {"tiers": "a"}, "env": {"A": "b"}}, {}),
        ({"global": {"a": 1}, "tags": {"a": True}, "x-shared": {}, "removed": None}, {}),
        ({"image": {"tags": []}}, {"template": "{{ range .Values.image.tags }}"}),
        ({"image": {"tags": []}}, {"template": "{{ with .Values.image }}{{ toYaml . }}"}),
        ({"image": {"tags": []}}, {"template": "{{ if (.Values.image).tags }}"}),
        ({"image": {"tags": []}}, {"template": "{{ $all := .Values }}{{ toYaml $all.image }}"}),
        ({"a-b": 1}, {"template": '{{ index .Values "a-b" }}'}),
        ({"images": 1}, {"template": "{{ toYaml .Values }}"}),
        ({"images": 1}, {"template": "{{ range $key, $each := .Values }}"}),
        ({"images": 1}, {"template": "{{ index .Values $name }}"}),
        ({"images": 1}, {"template": '{{ printf "}}%s" .Values.images }}'}),
        ({"images": 1, "env": {"A": "{{ .Values.images }}"}}, {}),
        ({"images": 1}, {"files": [{"name": "files/a.conf", "data": encoded("{{ .Values.images }}")}]}),
        ({"images": 1}, {"schema": encoded(json.dumps({"allOf": [{"properties": {"images": {}}}]}))}),
        ({"image": {"tags": 1}}, {"schema": encoded('{"properties": {"image": {"additionalProperties": {}}}}')}),
        ({"db": {"a": 1}, "storage": {"enabled": True}, "fullnameOverride": "a"}, DATABASE),
        ({"images": {"a": 1}}, {"lock": {"dependencies": [{"name": "images"}]}}),
        ({"images": {"a": 1}}, {"manifest": "---\n# Source: shop/charts/images/templates/a.yaml\n"}),
    ],
)
def test_a_key_that_something_may_read_is_not(values, chart):
    assert strays(values, **chart) == {}
