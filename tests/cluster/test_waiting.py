"""Where a failure is certain, the wait's own timeout is far beyond the test's, so only ending early passes."""

import pytest

from hclk8s.cluster.kinds import (
    CLAIM,
    CONFIG_MAP,
    DEFINITION,
    NAMESPACE,
    SECRET,
    SERVICE,
    SERVICE_ACCOUNT,
    STORAGE_CLASS,
)
from hclk8s.cluster.waiting import Waiter
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.mapping.desired import Wait
from hclk8s.mapping.objects import dig, identity_of
from hclk8s.sandbox.images import Failure
from tests.cluster.samples import (
    DAEMON_SET,
    DEPLOYMENT,
    JOB,
    QUOTA,
    STATEFUL_SET,
    claim,
    definition,
    job,
    new_custom_kind,
    new_namespace,
    put,
    put_all,
    workload,
)
from tests.support.clusters import eventually, unique_name
from tests.support.proxy import Hang

READY = Wait(ready=True)
HAS_DATA = Wait(fields=((("data", "done"), "*"),))
PATIENCE = 90


class Waits:
    def __init__(self, cluster):
        self.waiter, self.reports = Waiter(cluster), []

    def start(self, kind, live, wait=READY, timeout=3600):
        return self.waiter.until_ready(kind, live, wait, timeout, self.reports.append)

    def gone(self, kind, live, timeout):
        return self.waiter.until_gone(kind, identity_of(live), live["metadata"]["uid"], timeout, self.reports.append)


@pytest.fixture
def waits_on():
    made = []
    yield lambda cluster: made.append(Waits(cluster)) or made[-1]
    for each in made:
        each.waiter.close()


@pytest.fixture
def waits(waits_on, cluster):
    return waits_on(cluster)


def failure(future):
    problem = future.exception(PATIENCE)
    assert isinstance(problem, DiagnosticError), problem
    return str(problem)


def test_each_kind_becomes_ready(cluster, waits, namespace):
    custom, fresh = new_custom_kind(), unique_name()
    put(cluster, SERVICE_ACCOUNT, namespace, "robot")
    token = {"annotations": {"kubernetes.io/service-account.name": "robot"}}
    cases = [
        (DEPLOYMENT, "a", {"spec": workload("a", replicas=2)}, ("status", "availableReplicas")),
        (STATEFUL_SET, "b", {"spec": workload("b")}, ("status", "readyReplicas")),
        (DAEMON_SET, "c", {"spec": workload("c")}, ("status", "numberAvailable")),
        (JOB, "d", {"spec": job()}, ("status", "succeeded")),
        (SERVICE, "e", {"spec": {"type": "LoadBalancer", "ports": [{"port": 80}]}}, ("status", "loadBalancer")),
        (SECRET, "f", {"type": "kubernetes.io/service-account-token", "metadata": token}, ("data", "token")),
        (QUOTA, "g", {"spec": {"hard": {"count/cronjobs.batch": "2000m"}}}, ("status", "hard")),
        (DEFINITION, f"widgets.{custom.group}", {"spec": definition(custom)}, ("status", "conditions")),
        (NAMESPACE, fresh, {}, ("status", "phase")),
    ]
    futures = [
        (waits.start(kind, put(cluster, kind, namespace if kind.namespaced else "", name, **fields)), proof)
        for kind, name, fields, proof in cases
    ]
    for future, proof in futures:
        assert dig(future.result(PATIENCE), *proof), proof
    assert cluster.get(SERVICE_ACCOUNT, fresh, "default")


def test_certain_failures_end_the_wait_and_a_fix_is_judged_on_its_own_pods(failing_image, cluster, waits, namespace):
    unpullable, crashing = failing_image(), failing_image(Failure.CRASHING)
    limited = new_namespace(cluster)
    waits.start(QUOTA, put(cluster, QUOTA, limited, "q", spec={"hard": {"pods": "0"}})).result(PATIENCE)
    cases = [
        (DEPLOYMENT, namespace, workload("a", unpullable), "ImagePullBackOff"),
        (DEPLOYMENT, namespace, workload("b", crashing), "CrashLoopBackOff: exited with status 1"),
        (STATEFUL_SET, namespace, workload("c", unpullable), "ImagePullBackOff"),
        (DAEMON_SET, namespace, workload("d", crashing), "CrashLoopBackOff"),
        (JOB, namespace, job(crashing, backoffLimit=0), "BackoffLimitExceeded"),
        (DEPLOYMENT, limited, workload("e"), "exceeded quota"),
        (STATEFUL_SET, limited, workload("f"), "exceeded quota"),
    ]
    futures = [
        (waits.start(kind, put(cluster, kind, where, f"w{number}", spec=spec)), words)
        for number, (kind, where, spec, words) in enumerate(cases)
    ]
    for future, words in futures:
        assert words in failure(future)
    assert any("container app: CrashLoopBackOff" in each for each in waits.reports)

    waits.reports.clear()
    fixed = put(cluster, DEPLOYMENT, namespace, "w0", spec=workload("a", minReadySeconds=3))
    assert waits.start(DEPLOYMENT, fixed).result(PATIENCE)["metadata"]["uid"] == fixed["metadata"]["uid"]
    assert not any("Pull" in each for each in waits.reports)


def test_the_progress_deadline_and_the_timeout_both_give_the_reason(cluster, waits, namespace):
    needy = {"envFrom": [{"configMapRef": {"name": "absent"}}]}
    overdue = put(cluster, DEPLOYMENT, namespace, "a", spec=workload("a", container=needy, progressDeadlineSeconds=1))
    stuck = waits.start(DEPLOYMENT, put(cluster, DEPLOYMENT, namespace, "b", spec=workload("b", container=needy)))
    assert "progress deadline" in failure(waits.start(DEPLOYMENT, overdue))
    eventually(lambda: any("pod b-" in each for each in waits.reports))
    late = waits.start(DEPLOYMENT, cluster.get(DEPLOYMENT, namespace, "b"), timeout=5)
    assert "Timed out after 5s" in failure(late)
    assert "CreateContainerConfigError" in failure(late)
    waits.waiter.close()
    assert "Stopped waiting" in failure(stuck)


@pytest.mark.parametrize("confined", [False, True])
def test_a_claim_that_awaits_its_first_consumer_is_done(open_cluster, cluster, account, waits_on, namespace, confined):
    put(
        cluster, STORAGE_CLASS, "", namespace, provisioner="example.test/disk", volumeBindingMode="WaitForFirstConsumer"
    )
    waits = waits_on(open_cluster(kubeconfig=account("view", namespace)) if confined else cluster)
    pending = waits.start(CLAIM, put(cluster, CLAIM, namespace, "a", spec=claim(namespace)))
    assert pending.result(PATIENCE)["status"]["phase"] == "Pending"


def test_what_vanishes_fails_unless_it_is_a_job_with_a_time_to_live(cluster, waits, namespace):
    brief = put(cluster, JOB, namespace, "a", spec=job(ttlSecondsAfterFinished=0))
    eventually(lambda: not cluster.get(JOB, namespace, "a"))
    assert waits.start(JOB, brief).result(PATIENCE) == brief
    doomed = waits.start(CONFIG_MAP, put(cluster, CONFIG_MAP, namespace, "a"), HAS_DATA)
    cluster.delete(CONFIG_MAP, namespace, "a", uid=None)
    assert "deleted while" in failure(doomed)


def test_a_deletion_has_a_deadline_and_names_its_finalizers(cluster, waits, namespace):
    held = put(cluster, CONFIG_MAP, namespace, "a", metadata={"finalizers": ["example.test/hold"]})
    cluster.delete(CONFIG_MAP, namespace, "a", uid=None)
    patient = waits.gone(CONFIG_MAP, held, 3600)
    assert "held by finalizers: example.test/hold" in failure(waits.gone(CONFIG_MAP, held, 2))
    cluster.merge_patch(CONFIG_MAP, namespace, "a", {"metadata": {"finalizers": None}})
    assert patient.result(PATIENCE) is None
    put(cluster, CONFIG_MAP, namespace, "a")
    assert waits.gone(CONFIG_MAP, held, 3600).result(PATIENCE) is None


def test_200_waits_share_a_few_watches(cluster, proxied, proxy, waits_on):
    places = [
        (namespace, f"c{number}") for namespace in [new_namespace(cluster) for _ in range(10)] for number in range(20)
    ]
    waits = waits_on(proxied)
    futures = [waits.start(CONFIG_MAP, each, HAS_DATA) for each in put_all(cluster, CONFIG_MAP, places)]
    eventually(lambda: any(each.is_watch for each in proxy.requests))
    put_all(cluster, CONFIG_MAP, places, data={"done": "yes"})
    assert all(each.result(PATIENCE)["data"] for each in futures)
    assert sum(each.is_watch for each in proxy.requests) <= 4
    assert len(proxy.requests) < 200


def test_a_broken_watch_loses_nothing(cluster, proxied, proxy, waits_on, namespace):
    written = put(cluster, CONFIG_MAP, namespace, "a")
    future = waits_on(proxied).waiter.until_ready(CONFIG_MAP, written, HAS_DATA, 3600, lambda _: None)
    eventually(lambda: any(each.is_watch and each.status for each in proxy.requests))
    proxy.drop_connections()
    put(cluster, CONFIG_MAP, namespace, "a", data={"done": "yes"})
    assert future.result(PATIENCE)["metadata"]["name"] == "a"


def test_a_hang_holds_up_no_deadline(cluster, proxied, proxy, waits_on, namespace):
    written = put(cluster, CONFIG_MAP, namespace, "a")
    proxied.version()
    proxy.inject(Hang(), times=None)
    future = waits_on(proxied).waiter.until_ready(CONFIG_MAP, written, HAS_DATA, 0.5, lambda _: None)
    assert "Timed out" in failure(future)


def test_an_account_that_may_not_watch_polls(open_cluster, cluster, account, waits_on, namespace):
    rules = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}]
    log = []
    waits = waits_on(open_cluster(kubeconfig=account(rules, namespace), log=log.append))
    future = waits.start(CONFIG_MAP, put(cluster, CONFIG_MAP, namespace, "a"), HAS_DATA)
    eventually(lambda: any("/configmaps?" in each and " 403 " in each for each in log))
    put(cluster, CONFIG_MAP, namespace, "a", data={"done": "yes"})
    assert future.result(PATIENCE)["data"]
    assert "Cannot wait" in failure(waits.start(SECRET, put(cluster, SECRET, namespace, "a"), HAS_DATA))
