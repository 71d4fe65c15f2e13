"""What is particular to the gcs, azurerm, pg, http and cloud backends."""

import base64
import json
import shutil
import sys
import time
from pathlib import Path

import psycopg
import pytest
from psycopg.sql import SQL

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.backends import http
from hclk8s.state.backends.arguments import with_variables
from hclk8s.state.backends.azure_login import AzureLogin
from hclk8s.state.locking.holder import this_run
from tests.sharing.teams import MAIN, save, word_in, write
from tests.support.backends import Place
from tests.support.commands import Tofu
from tests.support.servers import localhost_certificate
from tests.support.stand_ins import handler_of, terraform_cloud
from tests.support.web import serving


def test_gcs_needs_no_right_to_update_or_to_objects_of_ours(new_team):
    team, relay = new_team("gcs").relayed()

    def answer(request, forward):
        is_ours = request.method == "PATCH" or ".hclk8s" in request.target or b".hclk8s/" in request.body[:300]
        return (403, {"error": {"code": 403, "message": "denied"}}) if is_ours else forward()

    relay.interfere = answer
    team.hclk8s("apply", "-auto-approve").checked()
    assert team.tofus_word() == "one"
    lock, ours = team.store().place.lock, this_run("apply")
    assert lock.acquire(ours) is None
    before = lock.holder()
    assert lock.renew(ours.renewed(1))
    assert lock.holder().renewal != before.renewal


def test_gcs_encrypts_the_state_and_not_the_lock(new_team):
    team, relay = new_team("gcs", encryption_key=base64.b64encode(bytes(32)).decode()).relayed()

    def keys_sent():
        uploads = [each for each in relay.requests if each.method == "POST" and b"history" not in each.body[:300]]
        relay.requests.clear()
        return {(b".tflock" in each.body[:300], each.headers["X-Goog-Encryption-Key-Sha256"]) for each in uploads}

    team.tofu_applies("one")
    theirs = keys_sent()
    save(team.store(), "two")
    assert (keys_sent(), len(theirs)) == (theirs, 2)


def test_azure_keeps_the_blobs_metadata_and_takes_a_snapshot(new_team):
    team = new_team("azurerm", snapshot=True)
    save(team.store(), "one")
    container, key = team.service().container, team.place.arguments["key"]
    container.get_blob_client(key).set_blob_metadata({"owner": "shop"})
    save(team.store(), "two")
    assert container.get_blob_client(key).get_blob_properties().metadata == {"owner": "shop"}
    (snapshot,) = filter(None, (each.snapshot for each in container.list_blobs(key, include=["snapshots"])))
    kept = container.get_blob_client(key, snapshot).download_blob().readall()
    assert json.loads(kept)["outputs"]["word"]["value"] == "one"


def test_an_azure_lease_with_no_lock_info_is_held_and_can_be_forced(new_team):
    team = new_team("azurerm")
    team.service().container.upload_blob(team.place.arguments["key"], b"").acquire_lease()
    with pytest.raises(DiagnosticError, match="locked by another run"):
        save(team.store(term=0.1), "one", timeout=0.3)
    team.store().force_unlock(team.store().place.lock.holder().lock_id)
    save(team.store(), "one")


def test_azure_needs_no_right_to_blobs_of_ours(new_team):
    team, relay = new_team("azurerm").relayed()
    denied = 403, b"", {"x-ms-error-code": "AuthorizationPermissionMismatch"}
    relay.interfere = lambda request, forward: denied if ".hclk8s" in request.target else forward()
    team.hclk8s("apply", "-auto-approve").checked()
    assert word_in(team.store()) == "one"


def test_azure_writes_in_the_encryption_scope(new_team):
    team, relay = new_team("azurerm", encryption_scope="shop").relayed()
    save(team.store(), "one")
    writes = [each for each in relay.requests if each.method == "PUT" and "comp=lease" not in each.target]
    assert {each.headers["x-ms-encryption-scope"] for each in writes} == {"shop"}


def test_azure_pipelines_are_asked_for_the_service_connections_token():
    def answer(method, path, query, headers, body):
        return 200, {"oidcToken": f"{method} {query['serviceConnectionId']} {headers['Authorization']}"}

    with serving(handler_of(answer)) as url:
        environ = {
            "SYSTEM_OIDCREQUESTURI": url,
            "SYSTEM_ACCESSTOKEN": "job",
            "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID": "c",
        }
        arguments = with_variables("azurerm", {"storage_account_name": "acct"}, environ)
        assert AzureLogin(arguments, Path(), environ)._oidc_token() == "POST c Bearer job"


def sql(team, statement):
    with psycopg.connect(team.place.arguments["conn_str"], autocommit=True) as connection:
        connection.execute(statement)


def test_pg_keeps_opentofu_out_before_there_is_a_row_and_blocks_no_other_workspace_after(new_team):
    team = new_team("pg")
    team.tofu("workspace", "new", "other")
    store = team.store()
    with store.lock("apply"):
        assert "workspace creation" in team.tofu("plan", check=False).err
        save(team.store("third"), "three")
        write(store, "one")
        team.tofu_applies("two")
    assert (word_in(store), word_in(team.store("other"))) == ("one", "two")


def test_pg_does_not_go_on_without_the_connection_that_had_the_lock(new_team):
    team = new_team("pg")
    save(store := team.store(), "one")
    with store.lock("apply"):
        sql(team, f"SELECT pg_terminate_backend({team.store().place.lock.holder().stamp}, 5000)")
        for _ in range(2):
            with pytest.raises(DiagnosticError, match="Cannot write the state"):
                write(store, "late")
    assert save(store, "two").serial == 2


def test_pg_needs_no_right_to_make_anything(new_team):
    team = new_team("pg")
    team.tofu_applies("one")
    role = schema = team.place.arguments["schema_name"]
    sql(team, f"CREATE ROLE {role} LOGIN; GRANT USAGE ON SCHEMA {schema} TO {role}")
    sql(team, f"GRANT SELECT, INSERT, UPDATE ON {schema}.states TO {role}")
    sql(team, f"GRANT USAGE ON public.global_states_id_seq TO {role}")
    skips = dict.fromkeys(("skip_table_creation", "skip_index_creation"), True)
    limited = team.at(team.place.moved("//tf:", f"//{role}:").but(**skips))
    limited.tofu_applies("two")
    limited.hclk8s("apply", "-auto-approve", "-var=word=three").checked()
    assert team.tofus_word() == "three"


def test_pg_names_stay_names(new_team):
    team = new_team("pg", schema_name='100% "odd" {name}', table_name="a;b")
    save(team.store(), "one")
    assert team.tofus_word() == "one"


def test_pg_does_not_fall_back_to_plain_text(new_team):
    team = new_team("pg")
    secure = team.at(team.place.moved("?sslmode=disable", ""))
    assert "SSL" in secure.tofu("init", check=False).err
    with pytest.raises(DiagnosticError, match="SSL was required"):
        secure.store().read()


def test_pg_verifies_a_server_by_the_systems_authorities(new_team, tmp_path):
    team = new_team("pg")
    with psycopg.connect(team.place.arguments["conn_str"], autocommit=True) as connection:
        for path in localhost_certificate(tmp_path):
            lines = path.read_text().splitlines()
            copy = SQL("COPY (SELECT unnest({}::text[])) TO PROGRAM {}").format(lines, f"umask 77; cat > {path.name}")
            connection.execute(copy)
    sql(team, "ALTER SYSTEM SET ssl = on")
    try:
        sql(team, "SELECT pg_reload_conf(), pg_sleep(0.3)")
        verifying = team.place.moved("=disable", "=verify-full")
        with pytest.raises(DiagnosticError, match="certificate verify failed"):
            team.at(verifying).store().read()
        trusting = team.at(verifying._replace(environ={"SSL_CERT_FILE": str(tmp_path / "server.crt")}))
        trusting.tofu_applies("one")
        assert word_in(trusting.store()) == "one"
    finally:
        sql(team, "ALTER SYSTEM RESET ssl")
        sql(team, "SELECT pg_reload_conf(), pg_sleep(0.3)")


def test_a_missing_extra_gives_the_command_that_installs_it(new_team, monkeypatch):
    team = new_team("http").at(Place("pg", {}, {}))
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(DiagnosticError, match=r"pip install 'hclk8s\[pg\]'"):
        team.store()


def test_an_http_backend_with_no_lock_says_so_and_has_no_workspaces(new_team):
    team, said = new_team("http", lock_address=None, unlock_address=None), []
    save(team.store(notify=said.append), "one")
    assert (team.tofus_word(), "no lock_address" in said[0]) == ("one", True)
    with pytest.raises(DiagnosticError, match="has no workspaces"):
        team.store("prod")


def test_a_server_that_fails_or_hangs_is_an_error(new_team, monkeypatch):
    monkeypatch.setattr(http, "READ_SECONDS", 0.1)
    for answer, cause in ((lambda *_: (503, {}), "503"), (lambda *_: time.sleep(0.5), "timed out")):
        with serving(handler_of(answer)) as url, pytest.raises(DiagnosticError, match=cause) as raised:
            new_team("http", address=f"{url}/?token=hunter2", retry_max=0).store().read()
        assert "hunter2" not in str(raised.value)


def test_the_cloud_is_read_and_never_written(tmp_path, offline_cli):
    for name in ("made", "ours"):
        (tmp_path / name).mkdir()
    (tmp_path / "made" / "main.tf").write_text(MAIN)
    Tofu()(tmp_path / "made", "apply", "-auto-approve")
    states, folder = {"web": (tmp_path / "made" / "terraform.tfstate").read_bytes()}, tmp_path / "ours"
    block = 'terraform {\ncloud {\nhostname = "cloud.test"\norganization = "shop"\nworkspaces { name = "web" }\n}\n}\n'
    (folder / "main.tf").write_text(block + MAIN)
    with serving(handler_of(terraform_cloud(states))) as url:
        (tmp_path / "rc").write_text(f'host "cloud.test" {{\nservices = {{ "tfe.v2" = "{url}/api/" }}\n}}\n')
        environ = {"TF_CLI_CONFIG_FILE": tmp_path / "rc", "TF_TOKEN_cloud_test": "made-up"}
        offline_cli(folder, "plan", "-detailed-exitcode", env=environ).checked()
        for where, flag in ((folder, "-lock=true"), (shutil.copytree(folder, tmp_path / "copy"), "-lock=false")):
            assert "read only" in offline_cli(where, "apply", "-auto-approve", "-var=word=two", flag, env=environ).err
        assert "401" in offline_cli(folder, "plan", env=environ | {"TF_TOKEN_cloud_test": "expired"}).err
        environ["HCLK8S_BACKEND"] = "local"
        offline_cli(folder, "state", "import-terraform", "-", stdin=states["web"].decode(), env=environ).checked()
        assert "0 added" in offline_cli(folder, "apply", "-auto-approve", env=environ).checked().out
