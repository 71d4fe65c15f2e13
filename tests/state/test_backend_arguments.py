"""Arguments that choose the account, the address or the proxy. Each is obeyed or refused."""

import re
from contextlib import closing
from urllib.parse import parse_qsl

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.backends.aws_session import proxy_for
from hclk8s.state.backends.pg_connection import parameters_in, tls_defaults
from hclk8s.state.backends.service import Refused
from hclk8s.state.encryption.sealing import UNSEALED
from hclk8s.state.places.backend import backend_at
from tests.support.backends import Place
from tests.support.commands import Tofu
from tests.support.servers import localhost_certificate, serving_tls
from tests.support.stand_ins import handler_of
from tests.support.web import serving

SKIPS = dict.fromkeys(("skip_credentials_validation", "skip_requesting_account_id", "skip_metadata_api_check"), True)
KEYS = {"access_key": "made-up", "secret_key": "made-up"}
NOWHERE = "http://127.0.0.1:1"
S3 = {"bucket": "b", "key": "k", "region": "us-east-1", "use_path_style": True, "max_retries": 0, **SKIPS}
S3 |= {"endpoints": dict.fromkeys(("s3", "sts"), NOWHERE)}
AZURE = {"storage_account_name": "acct", "container_name": "c", "key": "k"}
ROLE = "arn:aws:iam::111122223333:role/ci"
FOREVER = "2999-01-01T00:00:00Z"


@pytest.fixture
def workspaces_at(tmp_path):
    def ask(backend_type, arguments, environ=None):
        with closing(backend_at(backend_type, tmp_path, arguments, {"environ": environ or {}}, UNSEALED)) as backend:
            return backend.workspaces()

    return ask


@pytest.fixture
def aws():
    """The arguments for a stand-in of S3, STS and an instance's metadata, and the keys that S3 was shown."""
    signers = set()

    def answer(method, path, query, headers, body):
        if path.startswith("/latest/"):
            keys = {"AccessKeyId": "instance", "SecretAccessKey": "x", "Token": "x", "Expiration": FOREVER}
            return 200, keys if path.endswith("/role") else b"role"
        signer = re.search(r"Credential=([^/]+)|$", headers["Authorization"] or "")[1]
        if form := dict(parse_qsl(body.decode())):
            action, key = form["Action"], f"role-of-{signer or form['WebIdentityToken']}"
            keys = {"AccessKeyId": key, "SecretAccessKey": "x", "SessionToken": "x", "Expiration": FOREVER}
            result = "<Credentials>" + "".join(f"<{name}>{each}</{name}>" for name, each in keys.items())
            return 200, f"<R><{action}Result>{result}</Credentials></{action}Result></R>".encode()
        signers.add(signer)
        return (200, b"<ListBucketResult/>") if "list-type" in query else (404, b"")

    with serving(handler_of(answer)) as url:
        yield S3 | {"endpoints": {"s3": url, "sts": url}}, signers


def profile(name, key):
    return f"[{name}]\naws_access_key_id = {key}\naws_secret_access_key = made-up\n"


def test_all_shared_files_count_in_opentofus_order(tmp_path, aws, workspaces_at):
    (tmp_path / "keys-a").write_text(profile("base", "first"))
    (tmp_path / "keys-b").write_text(profile("base", "second"))
    (tmp_path / "keys-c").write_text(profile("other", "third"))
    (tmp_path / "config-a").write_text(f"[profile ci]\nrole_arn = {ROLE}\n")
    (tmp_path / "config-b").write_text("[profile ci]\nsource_profile = base\n")
    arguments, signers = aws
    arguments |= {"shared_credentials_files": ["keys-c", "keys-b", "keys-a"], "profile": "ci"}
    arguments |= {"shared_config_files": ["config-a", "config-b"]}
    workspaces_at("s3", arguments)
    ours = {signers.pop(), *signers}
    (tmp_path / "main.tf").write_text(Place("s3", arguments, {}).block)
    Tofu()(tmp_path, "init")
    assert ours == signers == {"role-of-second"}


@pytest.mark.parametrize(
    ("more", "environ", "signer"),
    [
        ({}, {"AWS_PROFILE": "a", "AWS_DEFAULT_PROFILE": "b"}, "key-a"),
        ({}, {"AWS_PROFILE": "a", "AWS_ACCESS_KEY": "old-name", "AWS_SECRET_KEY": "x"}, "old-name"),
        ({"profile": "b"}, {"AWS_ACCESS_KEY_ID": "variable", "AWS_SECRET_ACCESS_KEY": "x"}, "key-b"),
        ({"profile": "c"}, {"AWS_SHARED_CONFIG_FILE": "config"}, "key-c"),
        ({"assume_role_with_web_identity": {"role_arn": ROLE}}, {"AWS_WEB_IDENTITY_TOKEN": "token"}, "role-of-token"),
        ({"profile": "a", "assume_role": {"role_arn": ROLE}, "retry_mode": "adaptive"}, {}, "role-of-key-a"),
    ],
)
def test_s3_logs_in_as_terraform_does(tmp_path, aws, workspaces_at, monkeypatch, more, environ, signer):
    (tmp_path / "keys").write_text(profile("a", "key-a") + profile("b", "key-b"))
    (tmp_path / "config").write_text(profile("profile c", "key-c"))
    for name, value in environ.items():
        monkeypatch.setenv(name, value)
    workspaces_at("s3", aws[0] | {"shared_credentials_file": "keys"} | more, environ)
    assert aws[1] == {signer}


def test_s3_asks_the_metadata_service_that_the_block_names(aws, workspaces_at, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", NOWHERE)
    for name in ("AWS_EC2_METADATA_DISABLED", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name, raising=False)
    arguments, signers = aws
    arguments |= {"skip_metadata_api_check": False, "ec2_metadata_service_endpoint": arguments["endpoints"]["s3"]}
    workspaces_at("s3", arguments)
    assert signers == {"instance"}


@pytest.mark.parametrize(
    ("given", "environ", "proxy"),
    [
        ({"https_proxy": "block:1"}, {"HTTPS_PROXY": "http://variable"}, "http://block:1"),
        ({"http_proxy": "http://block"}, {"HTTPS_PROXY": "http://variable"}, "http://variable"),
        ({"http_proxy": "http://block"}, {}, "http://block"),
        ({}, {"HTTP_PROXY": "http://variable"}, None),
        ({"no_proxy": "b.s3.test"}, {"HTTPS_PROXY": "http://variable"}, None),
        ({"https_proxy": "http://block"}, {"no_proxy": ".s3.test"}, None),
        ({"https_proxy": "http://block", "no_proxy": "other.test"}, {"NO_PROXY": "*"}, "http://block"),
    ],
)
def test_the_proxy_for_a_bucket(given, environ, proxy):
    """As HTTPTransportOptions in aws-sdk-go-base's internal/config/config.go."""
    assert proxy_for("https://b.s3.test/k", given, environ) == proxy


def test_s3_sends_a_request_to_the_proxy_that_is_chosen(aws, workspaces_at, monkeypatch):
    monkeypatch.setattr("hclk8s.state.backends.aws_session._LOOPBACK", "")
    workspaces_at("s3", S3 | KEYS | {"http_proxy": aws[0]["endpoints"]["s3"]})
    assert aws[1] == {"made-up"}


def test_s3_reaches_loopback_without_the_proxy(aws, workspaces_at):
    arguments, signers = aws
    workspaces_at("s3", arguments | KEYS | {"http_proxy": NOWHERE})
    assert signers == {"made-up"}


@pytest.mark.parametrize(
    ("backend_type", "arguments", "environ", "refusal"),
    [
        ("s3", S3 | KEYS | {"kms_key_id": "k"}, {"AWS_SSE_CUSTOMER_KEY": "a"}, "kms_key_id or sse_customer_key"),
        ("s3", S3 | KEYS | {"assume_role": {"arn": ROLE}}, {}, "has no role_arn"),
        ("s3", S3 | KEYS | {"assume_role": {"role_arn": ROLE, "duration": "900"}}, {}, "duration"),
        ("s3", S3 | KEYS | {"assume_role": {"role_arn": ROLE}, "role_arn": ROLE}, {}, "assume_role or role_arn"),
        ("http", {"address": NOWHERE, "client_private_key_pem": "k"}, {}, "go together"),
        ("http", {"address": NOWHERE, "headers": {"authorization": "a"}}, {"TF_HTTP_USERNAME": "u"}, "username or"),
        ("azurerm", AZURE | {"sas_token": "t"}, {"ARM_USE_DNS_ZONE_ENDPOINT": "true"}, "needs resource_group_name"),
        ("azurerm", AZURE | {"use_azuread_auth": True, "client_id": "a", "client_id_file_path": "id"}, {}, "differs"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(tmp_path, workspaces_at, backend_type, arguments, environ, refusal):
    (tmp_path / "id").write_text("b")
    with pytest.raises(DiagnosticError, match=refusal):
        workspaces_at(backend_type, arguments, environ)


@pytest.mark.parametrize(
    "text",
    [
        "postgres://h/d?search_path=a,+b&sslmode=disable&binary_parameters=yes",
        "host=h search_path = 'a, b' dbname=d sslmode=disable",
    ],
)
def test_pg_passes_other_names_on_to_the_server(text):
    assert parameters_in(text) == {"host": "h", "dbname": "d", "sslmode": "disable", "options": r"-c search_path=a,\ b"}


@pytest.mark.parametrize(("line", "mode"), [("", "require"), ("sslmode=verify-full\nsslrootcert=ca", "verify-full")])
def test_a_pg_service_does_not_fall_back_to_plain_text(tmp_path, line, mode):
    (tmp_path / "services").write_text(f"[state]\nhost=h\n{line}\n")
    assert tls_defaults({"service": "state"}, {"PGSERVICEFILE": str(tmp_path / "services")}) == {"sslmode": mode}
    with pytest.raises(Refused, match="give an sslmode"):
        tls_defaults({"service": "of-the-system"}, {"PGSERVICEFILE": str(tmp_path / "services")})


def test_gcs_stays_in_its_universe(tmp_path):
    access = {"environ": {"GOOGLE_BACKEND_UNIVERSE_DOMAIN": "sovereign.test"}}
    service = backend_at("gcs", tmp_path, {"bucket": "b", "access_token": "made-up"}, access, UNSEALED).service
    assert service.bucket.client.api_endpoint == "https://storage.sovereign.test"


def test_azure_asks_the_named_identity_endpoint_and_looks_the_account_up(tmp_path, workspaces_at):
    seen = []

    def identity(method, path, query, headers, body):
        return 200, {"access_token": f"{query['client_id']}@{query['resource']}", "expires_in": "3600"}

    def azure(method, path, query, headers, body):
        seen.append((path.rpartition("/Microsoft.Storage")[2], headers["Authorization"]))
        if path.startswith("/zone"):
            return 200, b"<EnumerationResults><Blobs/></EnumerationResults>", {"Content-Type": "application/xml"}
        account = {"properties": {"primaryEndpoints": {"blob": f"https://{host}/zone/"}}}
        return 200, account | {"suffixes": {"storage": "x@127.0.0.1:1"}, "resourceManager": f"https://{host}"}

    certificate, key = localhost_certificate(tmp_path)
    with serving_tls(handler_of(azure), certificate, key) as host, serving(handler_of(identity)) as url:
        arguments = AZURE | dict.fromkeys(("use_msi", "use_oidc", "use_azuread_auth", "lookup_blob_endpoint"), True)
        arguments |= {"metadata_host": host, "resource_group_name": "g", "subscription_id": "s", "client_id": "me"}
        workspaces_at("azurerm", arguments, {"SSL_CERT_FILE": str(certificate), "ARM_MSI_ENDPOINT": url})
    assert seen[1:3] == [
        ("/storageAccounts/acct", f"Bearer me@https://{host}/"),
        ("/zone/c", "Bearer me@https://storage.azure.com/"),
    ]
