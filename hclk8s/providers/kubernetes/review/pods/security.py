"""The Pod Security Standards, for a namespace in which the server cannot be asked yet. Each has the server's name."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from hclk8s.mapping.objects import ApiObject, ApiPath, dig
from hclk8s.providers.kubernetes.review.pods.workloads import containers_of

LEVEL_LABELS = ("pod-security.kubernetes.io/enforce", "pod-security.kubernetes.io/enforce-version")

_CONTEXT = "securityContext"
_CAPABILITIES = {"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"}
_CAPABILITIES |= {"SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"}
_SELINUX_TYPES = ("", "container_t", "container_init_t", "container_kvm_t", "container_engine_t")
_SYSCTLS = re.compile(
    r"kernel\.shm_rmid_forced|net\.ipv4\.(ip_local_(port_range|reserved_ports)|ip_unprivileged_port_start"
    r"|ping_group_range|tcp_(syncookies|fin_timeout|[rw]mem|keepalive_(time|intvl|probes)))"
)
_VOLUMES = {"name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim"}
_VOLUMES |= {"projected", "secret"}
_PROFILES = ("RuntimeDefault", "Localhost")

#: Given a pod's spec, the places in it that break a rule.
_Search = Callable[[ApiObject], Iterable[ApiPath]]


class _Rule(NamedTuple):
    name: str
    advice: str
    search: _Search
    #: The minor version of the standard that brought it.
    since: int = 0
    is_for_linux: bool = False
    is_for_host_users: bool = False


def _set_to(is_forbidden: Callable[[Any], object], *field: str) -> _Search:
    """A field of the pod's or a container's security context that is set, and to a forbidden value."""

    def search(spec: ApiObject) -> Iterator[ApiPath]:
        for path, holder in (((), spec), *containers_of(spec)):
            if (value := dig(holder, _CONTEXT, *field)) is not None and is_forbidden(value):
                yield (*path, _CONTEXT, *field)

    return search


def _required(is_allowed: Callable[[Any], object], *field: str) -> _Search:
    """A field that each container must set, or inherit from the pod."""

    def search(spec: ApiObject) -> Iterator[ApiPath]:
        yield from _set_to(lambda value: not is_allowed(value), *field)(spec)
        if dig(spec, _CONTEXT, *field) is None:
            yield from ((*path, _CONTEXT) for path, each in containers_of(spec) if dig(each, _CONTEXT, *field) is None)

    return search


def _volumes(is_forbidden: Callable[[ApiObject], object]) -> _Search:
    return lambda spec: (("volumes", at) for at, each in enumerate(spec.get("volumes") or ()) if is_forbidden(each))


def _host_namespaces(spec: ApiObject) -> Iterator[ApiPath]:
    return ((name,) for name in ("hostNetwork", "hostPID", "hostIPC") if spec.get(name))


def _host_ports(spec: ApiObject) -> Iterator[ApiPath]:
    for path, container in containers_of(spec):
        ports = enumerate(container.get("ports") or ())
        yield from ((*path, "ports", index, "hostPort") for index, each in ports if each.get("hostPort"))


def _is_custom_label(options: ApiObject) -> bool:
    return bool(options.get("type", "") not in _SELINUX_TYPES or options.get("user") or options.get("role"))


def _keeps_no_capability(capabilities: ApiObject) -> bool:
    return "ALL" in capabilities.get("drop", ()) and {*capabilities.get("add", ())} <= {"NET_BIND_SERVICE"}


_BASELINE = (
    _Rule(
        "forbidden AppArmor profile",
        "the type must not be Unconfined",
        _set_to(lambda each: each not in _PROFILES, "appArmorProfile", "type"),
    ),
    _Rule(
        "non-default capabilities",
        "securityContext.capabilities.add may hold only a runtime's defaults",
        _set_to(lambda added: {*added} - _CAPABILITIES, "capabilities", "add"),
    ),
    _Rule("host namespaces", "hostNetwork, hostPID and hostIPC must not be true", _host_namespaces),
    _Rule("hostPath volumes", "no volume may be a hostPath", _volumes(lambda each: "hostPath" in each)),
    _Rule("hostPort", "no container may use a hostPort", _host_ports),
    _Rule("privileged", "must not set securityContext.privileged=true", _set_to(bool, "privileged")),
    _Rule("procMount", "must be Default", _set_to(lambda each: each != "Default", "procMount"), is_for_host_users=True),
    _Rule("seLinuxOptions", "must not set a user, a role or another type", _set_to(_is_custom_label, "seLinuxOptions")),
    _Rule(
        "seccompProfile",
        "the type must not be Unconfined",
        _set_to(lambda each: each not in _PROFILES, "seccompProfile", "type"),
        since=19,
    ),
    _Rule(
        "forbidden sysctls",
        "only the safe ones may be set",
        _set_to(lambda all_set: not all(_SYSCTLS.fullmatch(each.get("name", "")) for each in all_set), "sysctls"),
    ),
    _Rule("hostProcess", "must not be true", _set_to(bool, "windowsOptions", "hostProcess")),
)
_RESTRICTED = (
    _Rule(
        "allowPrivilegeEscalation != false",
        "must set securityContext.allowPrivilegeEscalation=false",
        _required(lambda each: each is False, "allowPrivilegeEscalation"),
        since=8,
        is_for_linux=True,
    ),
    _Rule(
        "unrestricted capabilities",
        'must set securityContext.capabilities.drop=["ALL"], and add only NET_BIND_SERVICE',
        _required(_keeps_no_capability, "capabilities"),
        since=22,
        is_for_linux=True,
    ),
    _Rule("restricted volume types", "a volume is of a forbidden type", _volumes(lambda each: each.keys() - _VOLUMES)),
    _Rule(
        "runAsNonRoot != true",
        "must set securityContext.runAsNonRoot=true",
        _required(bool, "runAsNonRoot"),
        is_for_host_users=True,
    ),
    _Rule(
        "runAsUser=0", "must not run as root", _set_to(lambda each: each == 0, "runAsUser"), 23, is_for_host_users=True
    ),
    _Rule(
        "seccompProfile",
        'must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost"',
        _required(lambda each: each in _PROFILES, "seccompProfile", "type"),
        since=19,
        is_for_linux=True,
    ),
)
_LEVELS: Mapping[str, tuple[_Rule, ...]] = {"baseline": _BASELINE, "restricted": (*_BASELINE, *_RESTRICTED)}


def level_of(labels: Mapping[str, Any]) -> tuple[Any, Any]:
    return labels.get(LEVEL_LABELS[0]), labels.get(LEVEL_LABELS[1], "latest")


def violation(spec: ApiObject, labels: Mapping[str, Any]) -> tuple[str, ApiPath] | None:
    """Why a namespace with these labels refuses a pod, and the first place in its spec that is to blame."""
    level, version = level_of(labels)
    if not (isinstance(level, str) and isinstance(version, str)):
        return None
    pinned = re.fullmatch(r"v1\.(\d+)", version)
    broken = {
        rule.name: (rule.advice, path)
        for rule in _LEVELS.get(level, ())
        if not (pinned and int(pinned[1]) < rule.since)
        and not (rule.is_for_linux and dig(spec, "os", "name") == "windows")
        and not (rule.is_for_host_users and spec.get("hostUsers") is False)
        and (path := next(iter(rule.search(spec)), None))
    }
    if not broken:
        return None
    reasons = ", ".join(f"{name} ({advice})" for name, (advice, _) in broken.items())
    return f'violates PodSecurity "{level}:{version}": {reasons}', next(iter(broken.values()))[1]
