"""The witness can fail: each way in which a plan may be untrue gets its line."""

import pytest

from hclk8s.engine.model.changes import Action
from hclk8s.hcl.values import UNKNOWN, sensitive
from hclk8s.mapping.objects import Identity
from hclk8s.providers.helm.changes import Hook, ObjectDifference
from tests.helm import witness

WEB = Identity("apps", "Deployment", "shop", "web")


def web(uid=None, name="web", **container):
    metadata = {"name": name} | ({"uid": uid} if uid else {})
    return {"metadata": metadata, "spec": {"template": {"spec": {"containers": [{"name": "web", **container}]}}}}


def create(**container):
    return ObjectDifference(WEB, Action.CREATE, None, web(**container))


def update(before, after, restarts_pods=True):
    return ObjectDifference(WEB, Action.UPDATE, web(**before), web(**after), restarts_pods)


def found(planned, before, after, warnings=""):
    objects, hooks = ([planned] if isinstance(planned, each) else [] for each in (ObjectDifference, Hook))
    live = ({WEB: each} if each else {} for each in (before, after))
    return "\n".join(witness.disagreements(witness.Testimony(objects, hooks, warnings, *live)))


DELETE = ObjectDifference(WEB, Action.DELETE, web())
HOOK = Hook("pre-upgrade", WEB, {"metadata": {"name": "web", "annotations": {}}})
OLD, NEW, ENV = {"image": "1"}, {"image": "2"}, {"env": [{"name": "A", "value": "a"}]}


@pytest.mark.parametrize(
    ("planned", "before", "after", "words"),
    [
        (None, None, web("a"), "was created, which was not planned"),
        (None, web("a"), None, "was deleted, which was not planned"),
        (None, web("a"), web("b"), "was deleted, which was not planned"),
        (None, web("a", **OLD), web("a", **NEW), "image went from '1' to '2', which was not planned"),
        (create(), None, None, "was to be created, and was not"),
        (create(), web("a"), web("a"), "was to be created, and was not"),
        (create(image="2"), None, web("a", **OLD), "image is '1', not '2'"),
        (create(image=sensitive("2")), None, web("a", **OLD), "image is '1', not '2'"),
        (create(stray="2"), None, web("a"), "stray is absent, not '2'"),
        (DELETE, web("a"), web("a"), "was to be deleted, and was not"),
        (update(OLD, NEW), web("a", **OLD), web("b", **NEW), "was to be updated in place, and was not"),
        (update(OLD, NEW), web("a", **NEW), web("a", **NEW), "was to change, and did not"),
        (update(OLD, NEW), web("a", image="0"), web("a", **NEW), "image before the apply is '0', not '1'"),
        (update(OLD, NEW), web("a", **OLD), web("a", **NEW, **ENV), "env.A.value went from absent to 'a'"),
        (update(OLD | ENV, NEW), web("a", **OLD, **ENV), web("a", **NEW, **ENV), "was to be removed"),
        (update(OLD, NEW, restarts_pods=False), web("a", **OLD), web("a", **NEW), "restarted its pods: True"),
        (HOOK, None, None, "was to run as a hook, and did not"),
    ],
)
def test_an_untrue_plan_is_caught(planned, before, after, words):
    assert words in found(planned, before, after)


@pytest.mark.parametrize(
    ("planned", "before", "after"),
    [
        (create(image=UNKNOWN, stdin=False), None, web("a", **NEW, imagePullPolicy="Always")),
        (create(resources={"limits": {"cpu": 0.1}}), None, web("a", resources={"limits": {"cpu": "100m"}})),
        (create(name=UNKNOWN)._replace(identity=WEB._replace(name="random")), None, web("a")),
        (update(OLD, NEW), web("a", **OLD, **ENV), web("a", **NEW, **ENV)),
        (DELETE, web("a"), None),
    ],
)
def test_a_true_plan_passes(planned, before, after):
    assert found(planned, before, after) == ""


def test_a_dropped_field_is_excused_only_by_a_warning_that_names_it():
    assert not found(create(stray="2"), None, web("a"), 'Deployment shop/web: unknown field "spec.stray"')
    assert found(create(stray="2"), None, web("a"), 'Deployment shop/web: unknown field "spec.other"')
