"""The shared backends: beside OpenTofu, after a kill, and when their servers fail."""

import base64
import json
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import boto3
import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.model import Put
from hclk8s.state.backends import http_client
from hclk8s.state.backends.service import ANY_VERSION
from tests.state.samples import names, record, save
from tests.support.backends import Place, s3_at
from tests.support.commands import Tofu, environment
from tests.support.servers import moto
from tests.support.stand_ins import handler_of, terraform_cloud
from tests.support.web import serving

DATA = 'resource "terraform_data" "a" { input = "one" }\noutput "word" { value = terraform_data.a.output }\n'
# OpenTofu reaches Azurite only under a host name of its own, which needs an entry in /etc/hosts.
with_opentofu = pytest.mark.parametrize("place", ["s3", "gcs", "pg", "gitlab", "http"], indirect=True)


def folder_with(path, text):
    path.mkdir(exist_ok=True)
    (path / "main.tf").write_text(text)
    return path


def reading(place):
    config = json.dumps(
        place.arguments
        | ({"address": place.environ["HCLK8S_HTTP_ADDRESS"]} if "HCLK8S_HTTP_ADDRESS" in place.environ else {})
    )
    return f"""
    data "terraform_remote_state" "other" {{
      backend  = "{place.type}"
      config   = {config}
      defaults = {{ word = "none", spare = "spare" }}
    }}
    output "all" {{ value = data.terraform_remote_state.other.outputs }}
    """


@with_opentofu
def test_a_folder_moves_over_by_the_programs_name_alone(place, tmp_path, offline_cli):
    def hclk8s(folder, *words):
        return offline_cli(folder, *words, env=place.environ).checked().out

    tofu, folder = Tofu(), folder_with(tmp_path / "a", place.block + DATA)
    tofu(folder, "apply", "-auto-approve")
    theirs = place.service().terraform_state("default")
    reader = folder_with(tmp_path / "reader", reading(place._replace(environ={})))
    assert '"one"' in hclk8s(reader, "plan")
    hclk8s(folder, "plan", "-detailed-exitcode")
    hclk8s(folder_with(folder, place.block + DATA.replace("one", "two")), "apply", "-auto-approve")
    assert place.service().terraform_state("default") == theirs
    hclk8s(folder_with(reader, reading(place)), "apply", "-auto-approve")
    assert json.loads(hclk8s(reader, "output", "-json", "all")) == {"word": "two", "spare": "spare"}
    if place.type != "http":
        tofu(folder, "workspace", "new", "theirs")
        hclk8s(folder, "workspace", "new", "ours")
        assert tofu(folder, "workspace", "list").out.split() == ["default", "*", "theirs"]
        assert hclk8s(folder, "workspace", "list").split() == ["default", "*", "ours", "theirs"]


@with_opentofu
def test_nothing_is_applied_while_opentofu_holds_its_lock(place, tmp_path, offline_cli):
    tofu = Tofu()
    tofu(folder_with(tmp_path, place.block + DATA), "apply", "-auto-approve")
    folder_with(tmp_path, place.block + DATA.replace("one", "two"))
    command, pipe = [tofu.program, "apply", "-no-color"], subprocess.PIPE
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment(tofu.variables), stdin=pipe, stdout=pipe, text=True
    ) as asking:
        assert any("Only 'yes'" in line for line in asking.stdout)
        assert "Terraform holds its lock" in offline_cli(tmp_path, "apply", "-auto-approve", env=place.environ).err
        asking.communicate("no\n")
    offline_cli(tmp_path, "apply", "-auto-approve", env=place.environ).checked()
    tofu(tmp_path, "plan")


def test_a_lease_on_terraforms_blob_is_its_lock(new_place, remote_store):
    place = new_place("azurerm")
    info = base64.b64encode(json.dumps({"ID": "1", "Who": "ci@job", "Operation": "apply", "Created": "noon"}).encode())
    blob = place.service()._container.upload_blob(
        place.arguments["key"], b"", metadata={"terraformlockid": info.decode()}
    )
    lease = blob.acquire_lease()
    with pytest.raises(DiagnosticError, match="locked by ci@job"):
        save(remote_store(place))
    lease.release()
    assert save(remote_store(place)).serial == 1


def test_a_role_is_assumed_and_a_dynamodb_lock_is_seen(tmp_path, remote_store):
    with moto(tmp_path) as url:
        role = {"role_arn": "arn:aws:iam::111122223333:role/ci", "duration": "20m"}
        place = s3_at(url)("a").but(dynamodb_table="locks", encrypt=True)
        tables = boto3.client(
            "dynamodb", "us-east-1", endpoint_url=url, aws_access_key_id="a", aws_secret_access_key="b"
        )
        key = {"AttributeName": "LockID"}
        tables.create_table(
            TableName="locks",
            KeySchema=[key | {"KeyType": "HASH"}],
            AttributeDefinitions=[key | {"AttributeType": "S"}],
            BillingMode="PAY_PER_REQUEST",
        )
        save(remote_store(place), record("a"))
        tables.put_item(TableName="locks", Item={"LockID": {"S": "states/a/main.tfstate"}})
        with pytest.raises(DiagnosticError, match="Terraform holds its lock"):
            save(remote_store(place))
        assert names(remote_store(place.but(assume_role=role, allowed_account_ids=["111122223333"])).read()) == ["a"]
        with pytest.raises(DiagnosticError, match="does not allow account 123456789012"):
            remote_store(place.but(allowed_account_ids=["111122223333"])).read()


def test_a_run_that_has_lost_its_lock_stops_writing_and_the_next_carries_on(place, remote_store):
    stalled = remote_store(place, term=1)
    with ExitStack() as stack:
        stack.enter_context(stalled.lock("apply"))
        stalled.append([Put(record("a"))])
        state = stalled.read()
        with stalled._lease._renewing:  # It renews nothing meanwhile, as if it had been killed.
            assert names(save(remote_store(place, term=1), record("b"))) == ["a", "b"]
        for write in (lambda: stalled.append([Put(record("c"))]), lambda: stalled.save(state)):
            with pytest.raises(DiagnosticError, match="lock was lost"):
                write()
    assert names(remote_store(place).read()) == ["a", "b"]


def test_a_live_runs_lock_can_be_forced(place, remote_store):
    holder = remote_store(place, term=1)
    with holder.lock("apply"):
        remote_store(place).force_unlock(holder._writer.id)
        save(remote_store(place), record("b"))
        with pytest.raises(DiagnosticError):
            holder.append([Put(record("a"))])
    assert names(remote_store(place).read()) == ["b"]


def test_a_job_killed_on_one_machine_resumes_on_another(new_place, tmp_path, cli, namespace, kubectl):
    maps = f"""resource "kubernetes_config_map_v1" "a" {{
      count = 150
      metadata {{
        name      = "m${{count.index}}"
        namespace = "{namespace}"
      }}
    }}"""
    text = new_place("s3").block + maps
    with cli.start(folder_with(tmp_path / "one", text), "apply", "-auto-approve", "-parallelism=1") as first:
        assert any("omplete" in line for line in first.stdout)
        first.send_signal(signal.SIGKILL)
    cli(folder_with(tmp_path / "other", text), "destroy", "-auto-approve").checked()
    assert "m" not in [each["metadata"]["name"][0] for each in kubectl.get("configmaps", "-n", namespace)["items"]]


def test_a_store_that_ignores_conditions_is_not_trusted(new_place, remote_store, monkeypatch):
    store = remote_store(new_place("s3"))
    put = store._service.put
    monkeypatch.setattr(store._service, "put", lambda name, content, expected: put(name, content, ANY_VERSION))
    with pytest.raises(DiagnosticError, match="ignores conditional writes"):
        save(store, record("a"))
    with store.lock("apply", exclusive=False):
        assert store.save(store.read()).serial == 1


@pytest.mark.parametrize(
    ("server", "wrong", "cause"),
    [
        ("s3", {"secret_key": "hunter2"}, "Signature"),
        ("s3", {"bucket": "absent"}, "NoSuchBucket"),
        ("gcs", {"access_token": "hunter2"}, "credentials"),
        ("gcs", {"bucket": "absent"}, "bucket does not exist"),
        ("azurerm", {"access_key": "hunter22"}, "Authorization"),
        ("azurerm", {"container_name": "absent"}, "ContainerNotFound"),
        ("pg", {"conn_str": "postgres://tf:hunter2@127.0.0.1:1/x"}, "refused"),
        ("pg", {"conn_str": "hunter2"}, "not a connection string"),
        ("gitlab", {"password": "hunter2"}, "401"),
    ],
)
def test_a_failure_names_the_backend_and_is_never_an_empty_state(
    new_place, tmp_path, offline_cli, server, wrong, cause
):
    place = new_place(server).but(**wrong)
    result = offline_cli(folder_with(tmp_path, place.block + DATA), "plan", env=place.environ)
    said = " ".join(result.err.split())
    assert (result.code, f'Backend "{place.type}"' in said, cause in said, "hunter2" in said) == (
        1,
        True,
        True,
        False,
    ), said


def test_a_server_that_fails_or_hangs_is_an_error(remote_store, monkeypatch):
    monkeypatch.setattr(http_client, "READ_SECONDS", 0.1)
    for answer, cause in ((lambda *_: (503, {}), "503"), (lambda *_: time.sleep(0.5) or (404, {}), "timed out")):
        with serving(handler_of(answer)) as url, pytest.raises(DiagnosticError, match=cause):
            remote_store(Place("http", {"address": url, "retry_max": 0}, {"HCLK8S_HTTP_ADDRESS": f"{url}/b"})).read()


@pytest.mark.parametrize("content", [b"", b"{}", None])
def test_a_damaged_object_is_an_error(place, remote_store, content):
    save(remote_store(place), record("a"))
    service = place.service()
    name = f"{service.root}default/state"
    service.put(name, service.get(name).content[:-9] if content is None else content, ANY_VERSION)
    with pytest.raises(DiagnosticError, match=f'backend "{place.type}"'):
        remote_store(place).read()


def test_a_plain_http_server_needs_a_second_address(new_place, remote_store):
    place = new_place("http")
    for environ in ({}, {"HCLK8S_HTTP_ADDRESS": place.arguments["address"]}):
        with pytest.raises(DiagnosticError, match="Set HCLK8S_HTTP_ADDRESS"):
            remote_store(place._replace(environ=environ)).read()


def test_a_missing_extra_gives_the_command_that_installs_it(remote_store, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(DiagnosticError, match=r"pip install 'hclk8s\[pg\]'"):
        remote_store(Place("pg", {}, {}))


def test_a_state_migrates_from_backend_to_backend(new_place, tmp_path, offline_cli):
    offline_cli(folder_with(tmp_path, DATA), "apply", "-auto-approve").checked()
    for block, flags in (
        (new_place("s3").block, []),
        (
            'terraform {\nbackend "pg" {}\n}\n',
            [f"-backend-config={name}={value}" for name, value in new_place("pg").arguments.items()],
        ),
        ('terraform {\nbackend "local" { path = "kept/main.tfstate" }\n}\n', []),
    ):
        assert "The backend has changed" in offline_cli(folder_with(tmp_path, block + DATA), "init", *flags).err
        offline_cli(tmp_path, "init", "-migrate-state", *flags).checked()
        offline_cli(tmp_path, "plan", "-detailed-exitcode").checked()
    assert (tmp_path / "kept" / "main.tfstate.hclk8s" / "default.json").exists()


def test_the_cloud_is_read_and_never_written(tmp_path, offline_cli):
    Tofu()(folder_with(tmp_path / "made", DATA), "apply", "-auto-approve")
    states = {"web": (tmp_path / "made" / "terraform.tfstate").read_bytes()}
    block = 'terraform {\ncloud {\nhostname = "cloud.test"\norganization = "shop"\nworkspaces { name = "web" }\n}\n}\n'
    with serving(handler_of(terraform_cloud(states))) as url:
        (tmp_path / "rc").write_text(f'host "cloud.test" {{\nservices = {{ "tfe.v2" = "{url}/api/" }}\n}}\n')
        folder, environ = (
            folder_with(tmp_path / "a", block + DATA),
            {"TF_CLI_CONFIG_FILE": tmp_path / "rc", "TF_TOKEN_cloud_test": "made-up"},
        )
        offline_cli(folder, "plan", "-detailed-exitcode", env=environ).checked()
        assert "read only" in offline_cli(folder, "apply", "-auto-approve", env=environ).err
        environ["HCLK8S_BACKEND"] = "local"
        assert "401" in offline_cli(folder, "plan", env=environ | {"TF_TOKEN_cloud_test": "expired"}).err
        assert "0 added" in offline_cli(folder, "apply", "-auto-approve", env=environ).checked().out
