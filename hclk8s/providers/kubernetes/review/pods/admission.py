"""Whether the server will admit a workload's pod. It is asked wherever its answer will still hold after the plan."""

import re
from collections.abc import Container, Iterable
from functools import partial
from typing import Any, NamedTuple

from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import LIMIT_RANGE, NAMESPACE, POD, POLICY, POLICY_BINDING
from hclk8s.cluster.pod_needs import ADMISSION_FIELDS
from hclk8s.cluster.refusals import Refusal, classify, field_path
from hclk8s.hcl.trees import texts_in
from hclk8s.hcl.values import is_known
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.providers.kubernetes.review.pods.future import Future, identity_in
from hclk8s.providers.kubernetes.review.pods.limits import breaches, with_defaults
from hclk8s.providers.kubernetes.review.pods.matching import selects
from hclk8s.providers.kubernetes.review.pods.security import LEVEL_LABELS, level_of, violation
from hclk8s.providers.kubernetes.review.pods.workloads import Obstacle, Workload

_SECURITY = "violates PodSecurity"
_LIMITS = re.compile(r"(usage|request ratio) per (Container|Pod) is")
_LOW_LIMIT = "must be less than or equal to"
_POLICY = re.compile(r"ValidatingAdmissionPolicy '([^']+)' with binding '([^']+)' denied request")
_WEBHOOK = re.compile(r'admission webhook "[^"]+" denied the request')
_PREAMBLE = re.compile(r'^(pods|Pod) "[^"]*" is (forbidden|invalid): ')
#: A policy that reads these may treat the controller otherwise than us, or its pod otherwise than ours.
_NOT_COMPARABLE = ("userInfo", "authorizer", "dryRun", "object.metadata.name ", "generateName", "pod-template-hash")
_NOT_THE_PODS_FAULT = (Refusal.NO_RIGHTS, Refusal.ROLE, Refusal.QUOTA, Refusal.WEBHOOK_DOWN, Refusal.MISSING_NAMESPACE)
#: A rule may go through all entries of these without naming one.
_MAPS = frozenset({"labels", "annotations", "nodeSelector", "requests", "limits"})


class Admitted(NamedTuple):
    obstacles: list[Obstacle]
    #: The pod's spec with what the server adds to it. None if that cannot be told.
    spec: ApiObject | None


class _Answer(NamedTuple):
    spec: ApiObject | None = None
    refusal: ApiError | None = None
    #: The fields in which the pod that was sent is not the true one.
    altered: frozenset[str] = frozenset()

    @property
    def exists(self) -> bool:
        return self.spec is not None or self.refusal is not None

    @property
    def reason(self) -> str:
        return _PREAMBLE.sub("", self.refusal.message) if self.refusal else ""


async def admitted(workload: Workload, future: Future) -> Admitted:
    namespace, own = workload.namespace, workload.pod["spec"]
    if workload.unknown_fields is None:
        return Admitted([], None)
    labels = await future.labels_then(namespace)
    ranges = None if future.may_gain(LIMIT_RANGE, namespace) else await future.all_then(LIMIT_RANGE, namespace)
    new_range = next(iter(future.written(LIMIT_RANGE, namespace)), None)
    answer = _Answer() if future.is_new(namespace) else await _dry_run(workload, namespace, future)
    spec = None if ranges is None else with_defaults(own, ranges)
    if answer.spec and not new_range:
        spec = answer.spec
    if answer.refusal and classify(answer.refusal) is Refusal.NO_RIGHTS:
        return Admitted([], spec)

    found = []
    breach = next(breaches(spec, ranges), None) if spec and ranges else None
    if _LIMITS.search(answer.reason) and not (new_range or future.may_gain(LIMIT_RANGE, namespace)):
        found.append(_refusal(workload, answer.reason, breach[1] if breach else ()))
    elif breach and (new_range or answer.refusal):
        culprits = (each for each in future.written(LIMIT_RANGE, namespace) if each.after)
        found.append(_refusal(workload, *breach)._replace(cause=next(culprits, new_range)))
    if new_range and (_LIMITS.search(answer.reason) or _LOW_LIMIT in answer.reason):
        answer = _Answer()  # The server stopped at a rule that is to change.
    if security := await _security(workload, labels, answer, future):
        found.append(security)
    if not found and (other := await _other_refusal(workload, labels, answer, future)):
        found.append(other)
    return Admitted(found, spec)


def _refusal(workload: Workload, reason: str, path: Iterable[str | int] = ()) -> Obstacle:
    text = f"The server will refuse its pod: {reason.rstrip('.')}."
    return Obstacle(text, (*workload.spec_path, *path), is_refusal=True)


async def _dry_run(workload: Workload, namespace: str, future: Future) -> _Answer:
    """The pod goes without an account or a class that is not there yet, since the server would stop at that."""
    pod, altered = workload.pod, set(workload.unknown_fields or ())
    spec = dict(pod["spec"])
    for field, kind in ADMISSION_FIELDS.items():
        if (name := spec.get(field)) and await future.now(kind, identity_in(kind, namespace, name)) is None:
            del spec[field]
            altered.add(field.removesuffix("Name"))
    has_other_ranges = bool(future.written(LIMIT_RANGE, workload.namespace))
    if namespace != workload.namespace:
        altered.add("namespace")
        ranges = [await future.all_now(LIMIT_RANGE, each) for each in (namespace, workload.namespace)]
        has_other_ranges |= ranges != [[], []]
    if has_other_ranges:
        altered.add("resources")
    body = pod | {"spec": spec, "metadata": pod["metadata"] | {"namespace": namespace}}
    try:
        made = await future.reader_in(namespace).request(
            lambda cluster: cluster.create(POD, body, namespace=namespace, dry_run=True, is_strict=False)
        )
    except ApiError as refusal:
        return _Answer(None, refusal, frozenset(altered))
    kept = {field: pod["spec"][field] for field in ADMISSION_FIELDS if field in pod["spec"]}
    return _Answer(made["spec"] | kept, None, frozenset(altered))


async def _security(workload: Workload, labels: ApiObject | None, answer: _Answer, future: Future) -> Obstacle | None:
    cause = future.relabelling(workload.namespace, LEVEL_LABELS)
    foreseen = violation(answer.spec or workload.pod["spec"], labels or {})
    if cause is None and answer.exists:
        is_refused = _SECURITY in answer.reason
        return _refusal(workload, answer.reason, foreseen[1] if foreseen else ()) if is_refused else None
    if not (foreseen and labels):
        return None
    # A namespace that has this level already gives the server's own words, and any other shows what webhooks mend.
    twins = (name for name, theirs in await _namespaces(future) if level_of(theirs) == level_of(labels))
    twin = next(twins, None)
    elsewhere = await _dry_run(workload, twin or "default", future) if twin or not answer.spec else answer
    if twin and _SECURITY in elsewhere.reason:
        foreseen = elsewhere.reason, foreseen[1]
    elif elsewhere.spec and (twin or not violation(elsewhere.spec, labels)):
        return None
    return _refusal(workload, *foreseen)._replace(cause=cause, cause_path=("metadata", "labels", LEVEL_LABELS[0]))


async def _namespaces(future: Future) -> list[tuple[str, ApiObject]]:
    """The names and labels of those in which a dry run is possible."""
    found = (each["metadata"] for each in await future.all_now(NAMESPACE, metadata_only=True) or ())
    return [(each["name"], each.get("labels") or {}) for each in found if not each.get("deletionTimestamp")]


async def _other_refusal(
    workload: Workload, labels: ApiObject | None, answer: _Answer, future: Future
) -> Obstacle | None:
    """By an admission policy, a webhook or the validation of pods."""
    cause = future.relabelling(workload.namespace)
    if await _is_denied_by_policy(answer, labels, future, is_relabelled=cause is not None):
        return _refusal(workload, answer.reason)
    if answer.refusal and not (answer.altered or cause or _POLICY.search(answer.reason)):
        fields = [field_path(each.field) for each in answer.refusal.causes if each.field.startswith("spec.")]
        is_invalid = fields and classify(answer.refusal) is Refusal.INVALID and not future.is_rehearsal
        # What a webhook goes by cannot be read, so the plan may be changing it.
        if is_invalid or _WEBHOOK.search(answer.reason):
            refusal = _refusal(workload, answer.reason, fields[0][1:] if fields else ())
            return refusal._replace(is_doubtful=not is_invalid and future.instructs_operators)
    if (cause or not answer.exists) and labels and is_known(labels):
        venues = await future.reader.once(("venues", workload.namespace), partial(_venues, labels, future))
        for venue, words in venues.items():
            # Pods that a policy cannot tell apart share one dry run, unless that finds fault with the pod.
            try_it = partial(_dry_run, workload, venue, future)
            shared = await future.reader.once(("try", venue, repr(_as_seen(workload.pod, words))), try_it)
            if shared.refusal is None or classify(shared.refusal) in _NOT_THE_PODS_FAULT:
                continue
            elsewhere = await try_it()
            if await _is_denied_by_policy(elsewhere, labels, future, is_relabelled=True):
                return _refusal(workload, elsewhere.reason)._replace(cause=cause, cause_path=("metadata", "labels"))
    return None


async def _venues(labels: ApiObject, future: Future) -> dict[str, set[str]]:
    """For each policy about pods that will bind a namespace with these labels, one that it binds already.

    Each comes with the words of its policies' rules.
    """
    venues: dict[str, set[str]] = {}
    for binding in await future.all_now(POLICY_BINDING) or ():
        if "Deny" not in binding["spec"].get("validationActions", ()) or not _binds({}, binding, labels):
            continue
        policy = await future.now(POLICY, identity_in(POLICY, "", binding["spec"].get("policyName", "")))
        resources = {*texts_in(dig(policy, "spec", "matchConstraints", "resourceRules"))}
        if isinstance(policy, dict) and resources & {"pods", "*"} and _binds(policy, binding, labels):
            bound = [(name, theirs) for name, theirs in await _namespaces(future) if _binds(policy, binding, theirs)]
            words = {*re.findall(r"\w+", _rules_of(policy))}
            if any(dig(each, "objectSelector") for each in _matchers(policy, binding)):
                words |= {"metadata", "labels"}
            if bound:
                # Pod Security answers first, and would hide the policy's answer.
                name, _ = min(bound, key=lambda each: (LEVEL_LABELS[0] in each[1], each[0] != "default"))
                venues.setdefault(name, set()).update(words)
    return venues


def _as_seen(tree: Any, words: Container[str]) -> Any:
    """The part of a pod whose fields are among a policy's words."""
    if isinstance(tree, list):
        return [_as_seen(each, words) for each in tree]
    if not isinstance(tree, dict):
        return tree
    return {name: each if name in _MAPS else _as_seen(each, words) for name, each in tree.items() if name in words}


def _rules_of(policy: ApiObject) -> str:
    parts = (each for name in ("validations", "variables", "matchConditions") for each in policy["spec"].get(name, ()))
    return " ".join(each["expression"] for each in parts) + " "


def _matchers(policy: ApiObject, binding: ApiObject) -> tuple[ApiObject | None, ...]:
    return dig(policy, "spec", "matchConstraints"), dig(binding, "spec", "matchResources")


def _binds(policy: ApiObject, binding: ApiObject, labels: ApiObject) -> bool:
    return all(selects(dig(each, "namespaceSelector"), labels) for each in _matchers(policy, binding))


async def _is_denied_by_policy(
    answer: _Answer, labels: ApiObject | None, future: Future, *, is_relabelled: bool
) -> bool:
    """Whether a policy denied the pod, and will deny the true one after the plan."""
    if not (named := _POLICY.search(answer.reason)):
        return False
    names = identity_in(POLICY, "", named[1]), identity_in(POLICY_BINDING, "", named[2])
    if any(each in future.planned and future.planned[each].is_written for each in names):
        return False
    policy, binding = await future.now(POLICY, names[0]), await future.now(POLICY_BINDING, names[1])
    if not (isinstance(policy, dict) and isinstance(binding, dict)):
        return not (answer.altered or is_relabelled)
    if is_relabelled and not (labels and is_known(labels) and _binds(policy, binding, labels)):
        return False
    if parameters := dig(policy, "spec", "paramKind", "kind"):
        is_changing = any(each.is_written and name.kind == parameters for name, each in future.planned.items())
        if is_changing or "namespace" in answer.altered:
            return False
    rules = _rules_of(policy)
    differing = (*_NOT_COMPARABLE, *answer.altered, *(["namespaceObject"] if is_relabelled else []))
    return not any(each in rules for each in differing)
