"""Which values of a sensitive document are taken for secret, with no cluster."""

import json

import pytest

from hclk8s.base.redaction import Redactor
from hclk8s.engine.graph.teaching import Teaching
from hclk8s.hcl.calls import Function, Parameter
from hclk8s.hcl.diagnostics import Source
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.parser import parse_expression
from hclk8s.hcl.values import sensitive
from hclk8s.providers.helm.plan.public_values import opened, opened_earlier
from hclk8s.providers.helm.values import secret_values


def written(tree, redactor):
    functions = Teaching({"jsonencode": Function((Parameter(),), json.dumps)}, redactor)
    return {"values": [functions["jsonencode"].call([tree])]}


@pytest.mark.parametrize(
    ("tree", "secrets"),
    [
        ({"image": "web:1", "word": sensitive("a1")}, {"a1"}),
        ({"image": "web:1", "db": sensitive({"user": "a1", "port": 7})}, {"a1", "7"}),
        ({"args": ["-v", sensitive("a1")]}, {"a1"}),
        (sensitive({"image": "web:1"}), {"web:1"}),
    ],
)
def test_only_what_was_sensitive_is_secret(tree, secrets):
    redactor = Redactor()
    assert set(secret_values(opened(written(tree, redactor), redactor))) == secrets


@pytest.mark.parametrize(
    ("template", "word", "secrets"),
    [
        (r"image: web:1\nword: ${word}", "a1", {"a1"}),
        (r"image: web:1\nurl: x://u:${word}@h", "a1", {"x://u:a1@h"}),
        (r"image: web:1\n${word}", "word: a1", {"web:1", "a1"}),
        (r"image: web:1\nword: ${word}", "a1\nmore: b2", {"web:1", "a1", "b2"}),
    ],
)
def test_the_same_goes_for_a_template(template, word, secrets):
    redactor = Redactor()
    scope = Scope({"word": sensitive(word)}, Teaching({}, redactor))
    release = {"values": [evaluate(parse_expression(Source("a.tf", f'"{template}"')), scope)]}
    assert set(secret_values(opened(release, redactor))) == secrets


def test_a_secret_that_has_lost_its_mark_stays_secret():
    redactor = Redactor()
    redactor.learn(["tiger"])
    release = written({"image": "web:1", "looped": "tiger", "word": sensitive("a1")}, redactor)
    assert set(secret_values(opened(release, redactor))) == {"a1", "tiger"}


def test_a_document_that_is_declared_sensitive_stays_so():
    redactor = Redactor()
    release = written({"literal": "b2", "word": sensitive("a1")}, redactor)
    redactor.learn([release["values"][0].value])
    assert set(secret_values(opened(release, redactor))) == {"a1", "b2"}


def test_with_no_note_an_earlier_value_is_secret_unless_it_stays_or_is_an_image():
    redactor = Redactor()
    now = opened(written({"image": "web:2", "same": "s", "was": "plain", "word": sensitive("a2")}, redactor), redactor)
    earlier = {"values": [sensitive(json.dumps({"image": "web:1", "same": "s", "was": "b1", "word": "a1"}))]}
    assert set(secret_values(opened_earlier(earlier, None, now, redactor))) == {"a1", "b1"}
