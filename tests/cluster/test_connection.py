import base64
import json
import select
import socket
import socketserver
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest
import trustme
import yaml
from kubernetes.config import incluster_config

from hclk8s.cluster.arguments import PROVIDER_SCHEMAS
from hclk8s.cluster.errors import ApiError, Unreachable
from hclk8s.cluster.fingerprint import Fingerprint, same_cluster
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.mapping.objects import Kind
from hclk8s.sandbox.credentials import Credential
from tests.cluster.samples import body
from tests.support.commands import environment

REVIEW = Kind("authentication.k8s.io", "v1", "SelfSubjectReview", "selfsubjectreviews", False)
EXEC_VERSION = "client.authentication.k8s.io/v1"
ADMIN = "sandbox-admin"


def who(cluster):
    return cluster.create(REVIEW, body(REVIEW, "", ""), namespace="")["status"]["userInfo"]


def document(name, cluster, user=None, current=True):
    return {
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user or {}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        **({"current-context": name} if current else {}),
    }


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump(content))
    return str(path)


def encoded(content):
    return base64.b64encode(content).decode()


@pytest.fixture
def files(tmp_path):
    """Kubeconfigs that are only chosen between, never used."""
    places = {"a": "a", "b": "b", "home": ".kube/config"}
    return {
        name: write(tmp_path / place, document(name, {"server": f"https://127.0.0.1:1/{name}"}))
        for name, place in places.items()
    }


@pytest.fixture
def token(sandbox):
    return sandbox.credential(Credential.ADMIN_TOKEN).read_text()


@pytest.fixture
def address(sandbox):
    return {"host": sandbox.server, "cluster_ca_certificate": sandbox.credential(Credential.CA).read_text()}


@pytest.fixture
def kubeconfig_of(sandbox, tmp_path):
    def make(user):
        cluster = {"server": sandbox.server, "certificate-authority": str(sandbox.credential(Credential.CA))}
        return write(tmp_path / "configs" / "own", document("own", cluster, user))

    return make


@pytest.fixture
def key_pair(sandbox):
    authority = trustme.CA.from_pem(
        *(sandbox.credential(each).read_bytes() for each in (Credential.CA, Credential.CA_KEY))
    )
    issued = authority.issue_cert("ada.example.test", common_name="ada")
    return issued.cert_chain_pems[0].bytes(), issued.private_key_pem.bytes()


@pytest.fixture
def plugin(tmp_path):
    """A plugin that prints the next of the given statuses on each run, and the file that counts its runs."""

    def make(*statuses):
        answers = [{"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": each} for each in statuses]
        (tmp_path / "answers").write_text("".join(json.dumps(each) + "\n" for each in answers))
        script = 'echo "$KUBERNETES_EXEC_INFO" >> runs; head -n $(wc -l < runs) "$ANSWERS" | tail -n 1'
        block = {"api_version": EXEC_VERSION, "command": "sh", "args": ["-c", script], "env": {"ANSWERS": "answers"}}
        return {"exec": [block]}, lambda: (tmp_path / "runs").read_text().splitlines()

    return make


@pytest.mark.parametrize(
    ("arguments", "env", "options", "chosen"),
    [
        ({}, {}, {}, "home"),
        ({}, {"KUBECONFIG": "a:b"}, {}, "a"),
        ({}, {"KUBECONFIG": "missing::b:a"}, {}, "b"),
        ({}, {"KUBECONFIG": "a", "KUBE_CONFIG_PATH": "b"}, {}, "b"),
        ({}, {"KUBE_CONFIG_PATHS": "a:b", "KUBE_CTX": "b"}, {}, "b"),
        ({}, {"KUBE_CONFIG": "b"}, {}, "home"),
        ({}, {"KUBE_CONFIG": "b"}, {"provider_type": "kubectl"}, "b"),
        ({}, {"KUBE_CONFIG": "b", "KUBECONFIG": "a"}, {"provider_type": "kubectl"}, "b"),
        ({}, {"KUBECONFIG": "a:b", "KUBE_CONFIG_PATH": "b"}, {"provider_type": "kubectl"}, "a"),
        ({}, {"KUBECONFIG": "a", "KUBE_CONFIG_PATHS": "b"}, {"provider_type": "kubectl"}, "a"),
        ({}, {"KUBE_CONFIG_PATH": "b"}, {"provider_type": "kubectl"}, "b"),
        ({}, {}, {"provider_type": "kubectl"}, "home"),
        ({"config_path": "b"}, {"KUBE_CONFIG": "a", "KUBECONFIG": "a"}, {"provider_type": "kubectl"}, "b"),
        ({"config_path": "a"}, {"KUBE_CONFIG_PATH": "b"}, {}, "a"),
        ({"config_paths": ["a"]}, {"KUBE_CONFIG_PATH": "b"}, {}, "b"),
        ({"config_path": "~/.kube/config"}, {"KUBECONFIG": "a"}, {}, "home"),
        ({"config_context": "b"}, {"KUBECONFIG": "a:b", "KUBE_CTX": "a"}, {}, "b"),
        ({"config_paths": ["a", "b"], "config_context_cluster": "b"}, {}, {}, "b"),
        ({"host": "https://127.0.0.1:1/argument/"}, {"KUBE_HOST": "https://127.0.0.1:1/variable"}, {}, "argument"),
        ({"config_path": "a"}, {"KUBE_HOST": "https://127.0.0.1:1/variable"}, {}, "variable"),
        ({"config_path": "a", "host": ""}, {}, {}, "a"),
        ({"config_path": "a"}, {"KUBE_HOST": "https://127.0.0.1:1/variable"}, {"kubeconfig": "b"}, "b"),
        ({"config_path": "a"}, {"KUBE_CONFIG_PATH": "a"}, {"context": "home"}, "home"),
    ],
)
def test_which_cluster(open_cluster, files, arguments, env, options, chosen):
    assert open_cluster(arguments, env=env, **options).server == f"https://127.0.0.1:1/{chosen}"


@pytest.mark.parametrize(
    ("arguments", "env", "words"),
    [
        ({}, {"HOME": "/nonexistent"}, "No cluster is configured"),
        ({}, {"KUBECONFIG": "missing"}, "KUBECONFIG names missing"),
        ({"host": ""}, {}, "host is empty"),
        ({"load_config_file": False}, {}, "load_config_file is false"),
        ({"config_path": "missing"}, {}, "Cannot read the kubeconfig"),
        ({"config_context": "hone"}, {}, 'Did you mean "home"'),
        ({"config_context_auth_info": "nobody"}, {}, 'no user "nobody"'),
        ({}, {"KUBE_INSECURE": "perhaps"}, "Invalid KUBE_INSECURE"),
        ({}, {"HCLK8S_REQUEST_TIMEOUT": "soon"}, "Invalid HCLK8S_REQUEST_TIMEOUT"),
        ({"host": "ftp://127.0.0.1"}, {}, "Invalid server address"),
        ({"cluster_ca_certificate": "LS0tLS1CRUdJTg=="}, {}, "base64decode"),
        ({"client_certificate": "x"}, {}, "has no key"),
    ],
)
def test_no_guess_is_made(open_cluster, files, arguments, env, words):
    with pytest.raises(DiagnosticError, match=words):
        open_cluster(arguments, env=env)


def test_the_kubectl_provider_reads_a_kubeconfig_beside_a_host_and_none_beside_exec(open_cluster, files):
    host = {"host": "https://127.0.0.1:1/argument"}
    plugin = {"exec": [{"api_version": EXEC_VERSION, "command": "true"}], "config_path": "a"}
    assert open_cluster(host, provider_type="kubectl").context == "home"
    assert open_cluster(host).context == ""
    assert open_cluster(host | {"load_config_file": False}, provider_type="kubectl").context == ""
    assert open_cluster(host | plugin, provider_type="kubectl").context == ""
    for arguments, words in ((plugin, "beside this exec block"), ({"host": ""}, "host is empty")):
        with pytest.raises(DiagnosticError, match=words):
            open_cluster(arguments, provider_type="kubectl")


def test_first_file_wins_and_empty_files_are_skipped(open_cluster, files, tmp_path):
    (tmp_path / "empty").touch()
    write(tmp_path / "first", document("a", {"server": "https://127.0.0.1:1/first"}, current=False))
    chosen = open_cluster(env={"KUBECONFIG": "empty:first:a:b"})
    assert (chosen.context, chosen.server) == ("a", "https://127.0.0.1:1/first")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: f"---\n---\n{text}---".encode(),
        lambda text: json.dumps(yaml.safe_load(text), indent="\t").encode(),
    ],
)
def test_a_kubeconfig_as_people_save_it(open_cluster, kubeconfig, tmp_path, save):
    (tmp_path / "saved").write_bytes(save(kubeconfig.read_text()))
    assert who(open_cluster(kubeconfig="saved"))["username"] == ADMIN


@pytest.mark.parametrize(
    "text",
    [
        "users:\n- name: a\n  user: {token: hunter2: [}",
        "users:\n- name: a\n  user: {token: [hunter2]}",
        "users:\n- name: a\n  user: {token: !hunter2 x}",
        "users:\n- name: a\n  user: hunter2",
        "users: {token: hunter2}",
        "hunter2",
    ],
)
def test_a_broken_kubeconfig_is_named_and_not_quoted(open_cluster, tmp_path, text):
    (tmp_path / "broken").write_text(text)
    with pytest.raises(DiagnosticError, match=r"Invalid kubeconfig .*broken") as caught:
        open_cluster(kubeconfig="broken")
    assert "hunter2" not in str(caught.value)


def test_a_host_does_not_get_the_default_kubeconfigs_credentials(open_cluster, proxy, address):
    with pytest.raises(ApiError, match="Unauthorized"):
        open_cluster({**address, "host": proxy.server}, env={"KUBECONFIG": str(proxy.kubeconfig)}).version()
    assert "Authorization" not in proxy.requests[0].headers


def test_token_and_certificate_arguments_and_variables(open_cluster, address, token, key_pair):
    assert who(open_cluster({**address, "token": token + "\n"}))["username"] == ADMIN
    certificate, key = (each.decode() for each in key_pair)
    env = {"KUBE_HOST": urlsplit(address["host"]).netloc, "KUBE_INSECURE": "true"}
    env |= {"KUBE_CLIENT_CERT_DATA": certificate, "KUBE_CLIENT_KEY_DATA": key}
    assert who(open_cluster(env=env))["username"] == "ada"


def test_username_and_password(open_cluster, proxy, address):
    with pytest.raises(ApiError, match="Unauthorized"):  # Only a gateway in front of a cluster takes these.
        open_cluster({**address, "host": proxy.server, "username": "ada", "password": "pw"}).version()
    assert proxy.requests[0].headers["Authorization"] == f"Basic {encoded(b'ada:pw')}"


def test_the_server_is_verified(open_cluster, address, token):
    assert open_cluster({**address, "token": token, "tls_server_name": "localhost"}).version()["major"] == "1"
    stranger = trustme.CA().cert_pem.bytes().decode()
    for wrong in ({"tls_server_name": "other.example.test"}, {"cluster_ca_certificate": stranger}):
        log = []
        with pytest.raises(Unreachable, match="not trusted"):
            open_cluster(address | wrong, log=log.append).version()
        assert len(log) == 1


def test_paths_are_relative_to_the_kubeconfig_and_a_rotated_token_is_read(open_cluster, kubeconfig_of, tmp_path, token):
    cluster = open_cluster(kubeconfig=kubeconfig_of({"tokenFile": "token"}))
    (tmp_path / "configs" / "token").write_text("outdated")
    with pytest.raises(ApiError, match="did not accept the credentials"):
        who(cluster)
    (tmp_path / "configs" / "token").write_bytes(b"\xef\xbb\xbf" + token.encode() + b"\r\n")
    assert who(cluster)["username"] == ADMIN


def test_in_cluster_credentials(open_cluster, sandbox, monkeypatch):
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(sandbox.credential(Credential.ADMIN_TOKEN)))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(sandbox.credential(Credential.CA)))
    env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(urlsplit(sandbox.server).port)}
    assert who(open_cluster(env=env))["username"] == ADMIN


def test_impersonation(open_cluster, kubeconfig_of, token):
    user = {"token": token, "as": "zoë", "as-uid": "7", "as-groups": ["x", "y"], "as-user-extra": {"a/b": ["1", "2"]}}
    assert who(open_cluster(kubeconfig=kubeconfig_of(user))) == {
        "username": "zoë",
        "uid": "7",
        "groups": ["x", "y", "system:authenticated"],
        "extra": {"a/b": ["1", "2"]},
    }


def test_an_auth_provider_is_refreshed_without_rewriting_the_kubeconfig(open_cluster, kubeconfig_of, tmp_path, token):
    answer = tmp_path / "answer"
    answer.write_text(json.dumps({"credential": {"access_token": token, "token_expiry": "2999-01-01T00:00:00Z"}}))
    path = kubeconfig_of({"auth-provider": {"name": "gcp", "config": {"cmd-path": "cat", "cmd-args": str(answer)}}})
    before = (tmp_path / path).read_bytes()
    assert who(open_cluster(kubeconfig=path))["username"] == ADMIN
    assert (tmp_path / path).read_bytes() == before
    with pytest.raises(DiagnosticError, match='auth provider "azure" gave no token'):
        who(open_cluster(kubeconfig=kubeconfig_of({"auth-provider": {"name": "azure"}})))


def test_a_killed_run_leaves_no_key_file(kubeconfig_of, key_pair, tmp_path):
    path = kubeconfig_of({"client-certificate-data": encoded(key_pair[0]), "client-key-data": encoded(key_pair[1])})
    script = (
        "import os, pathlib; from hclk8s.cluster.connection import connect\n"
        "print(connect({}, folder=pathlib.Path(), environ=os.environ).version()['major'], flush=True)\n"
        "os.kill(os.getpid(), 9)"
    )
    (tmp_path / "temporary").mkdir()
    env = environment({"KUBECONFIG": path, "TMPDIR": tmp_path / "temporary"})
    killed = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True)
    assert (killed.returncode, killed.stdout) == (-9, b"1\n")
    assert not list((tmp_path / "temporary").iterdir())


def test_a_refused_exec_token_is_renewed_once_for_all_threads(open_cluster, address, plugin, token):
    block, runs = plugin({"token": "revoked"}, {"token": token})
    cluster = open_cluster(address | block)
    with ThreadPoolExecutor(16) as pool:
        assert {each["username"] for each in pool.map(who, [cluster] * 32)} == {ADMIN}
    assert [json.loads(each)["spec"] for each in runs()] == [{"interactive": False}] * 2


def test_an_exec_token_is_kept_until_it_expires(open_cluster, address, plugin, token):
    past, soon = ((datetime.now(UTC) + timedelta(minutes=each)).isoformat() for each in (0, 2))
    block, runs = plugin({"token": token, "expirationTimestamp": past}, {"token": token, "expirationTimestamp": soon})
    cluster = open_cluster(address | block)
    who(cluster)
    time.sleep(1.1)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(who, [cluster] * 16))
    assert len(runs()) == 2


def test_an_exec_certificate_replaces_a_refused_token(open_cluster, address, plugin, key_pair):
    pair = {"clientCertificateData": key_pair[0].decode(), "clientKeyData": key_pair[1].decode()}
    assert who(open_cluster(address | plugin({"token": "revoked"}, pair)[0]))["username"] == "ada"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (
            ["sh", "-c", "echo hunter2; echo Your session has expired >&2; exit 3"],
            "status 3.\nYour session has expired",
        ),
        (["sh", "-c", "echo hunter2"], "not JSON"),
        (["sh", "-c", 'echo \'{"token": "hunter2"}\''], "not an ExecCredential"),
        (["no-such-plugin"], "Install it first"),
    ],
)
def test_a_failing_plugin_is_reported_in_its_own_words(open_cluster, kubeconfig_of, command, words):
    plugin = {"apiVersion": EXEC_VERSION, "command": command[0], "args": command[1:], "installHint": "Install it first"}
    with pytest.raises(DiagnosticError, match=words) as caught:
        who(open_cluster(kubeconfig=kubeconfig_of({"exec": plugin})))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_proxy_url(open_cluster, address, token, scheme):
    greetings = []

    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            client = self.request
            greetings.append(client.recv(4096))
            if scheme == "socks5":
                client.sendall(b"\5\0")
                client.recv(4096)
            client.sendall(b"\5\0\0\1" + bytes(6) if scheme == "socks5" else b"HTTP/1.1 200 OK\r\n\r\n")
            with socket.create_connection(("127.0.0.1", urlsplit(address["host"]).port)) as server:
                while data := (source := select.select([client, server], [], [])[0][0]).recv(65536):
                    (server if source is client else client).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as tunnel:
        tunnel.daemon_threads = True
        threading.Thread(target=tunnel.handle_request, daemon=True).start()
        url = f"{scheme}://ada:p%40ss@127.0.0.1:{tunnel.server_address[1]}"
        assert who(open_cluster({**address, "token": token, "proxy_url": url}))["username"] == ADMIN
    assert (b"\5" if scheme == "socks5" else base64.b64encode(b"ada:p@ss")) in greetings[0]


def test_fingerprints(open_cluster, cluster, proxied, account, namespace, address, token):
    assert cluster.fingerprint().server != proxied.fingerprint().server
    assert same_cluster(cluster.fingerprint(), proxied.fingerprint())
    limited = open_cluster(kubeconfig=account([], namespace)).fingerprint()
    assert limited.uid is None
    assert same_cluster(cluster.fingerprint(), limited)
    assert not same_cluster(proxied.fingerprint(), limited)
    assert not same_cluster(cluster.fingerprint(), Fingerprint(limited.server, limited.ca, "another"))
    rewrapped = "\ufeff" + address["cluster_ca_certificate"].replace("\n", "\r\n")
    assert open_cluster({**address, "token": token, "cluster_ca_certificate": rewrapped}).fingerprint().ca == limited.ca


def test_every_argument_of_the_real_provider_is_accepted(tofu, tmp_path):
    (tmp_path / "main.tf").write_text('provider "kubernetes" {}\n')
    tofu(tmp_path, "init").checked()
    (schema,) = tofu(tmp_path, "providers", "schema", "-json").json()["provider_schemas"].values()
    theirs, ours = schema["provider"]["block"], PROVIDER_SCHEMAS["kubernetes"]
    assert set(ours.attributes) == set(theirs["attributes"])
    assert {name: set(each.block.attributes) for name, each in ours.blocks.items()} == {
        name: set(each["block"]["attributes"]) for name, each in theirs["block_types"].items()
    }


def test_the_kubernetes_package_is_imported_only_to_connect():
    script = "import sys, hclk8s.cluster.connection, hclk8s.cluster.waiting\n"
    script += "print({'kubernetes', 'urllib3'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stdout == b"set()\n"
