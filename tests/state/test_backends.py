import shutil
import stat
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.places import initialising
from hclk8s.state.places.choosing import open_store
from hclk8s.state.places.settings import backend_arguments
from tests.state.samples import names, record, save

OWN = {"HCLK8S_BACKEND": "local"}
S3 = 'backend "s3" {\nbucket = "b"\n}'


initialise_backend = partial(initialising.initialise_backend, workspace="default")


def read(configuration, environ, workspace="default", **options):
    with closing(open_store(configuration, workspace=workspace, environ=environ, **options)) as store:
        return store.read()


def write(configuration, environ, name, workspace="default", **options):
    with closing(open_store(configuration, workspace=workspace, environ=environ, **options)) as store:
        return save(store, record(name))


def states_in(folder):
    paths = (path for name in ("*.json", "*.tfstate") for path in folder.rglob(name))
    return sorted(str(path.relative_to(folder)) for path in paths if not path.parent.name.startswith("."))


@pytest.mark.parametrize(
    ("block", "environ", "files"),
    [
        ("", {}, ["state/default.json", "state/dev.json"]),
        ('backend "local" {}', {}, ["terraform.tfstate", "terraform.tfstate.d/dev/terraform.tfstate"]),
        (
            'backend "local" {\npath = "a b/c.tfstate"\nworkspace_dir = "d"\n}',
            {},
            ["a b/c.tfstate", "d/dev/terraform.tfstate"],
        ),
        ('backend "local" {\npath = "c.tfstate"\n}', OWN, ["state/default.json", "state/dev.json"]),
    ],
)
def test_the_block_says_which_files_have_the_states(configure, tmp_path, block, environ, files):
    write(configure(block), environ, "a")
    write(configure(block), environ, "b", "dev")
    assert states_in(tmp_path) == files


def test_a_folder_in_which_terraform_has_run_keeps_to_its_files(configure, tmp_path):
    write(configure(), {}, "a", state_path=Path("terraform.tfstate"))
    assert names(write(configure(), {}, "b")) == ["a", "b"]
    write(configure(), {}, "c", "dev")
    assert states_in(tmp_path) == ["terraform.tfstate", "terraform.tfstate.d/dev/terraform.tfstate"]
    assert not read(configure(), OWN).exists


def test_terraforms_file_wins_where_it_descends_from_ours(configure, tmp_path):
    write(configure(), {}, "a")
    shutil.copy(tmp_path / "state" / "default.json", tmp_path / "terraform.tfstate")
    write(configure(), {}, "b", state_path=Path("terraform.tfstate"))
    assert names(write(configure(), {}, "c")) == ["a", "b", "c"]
    assert states_in(tmp_path) == ["terraform.tfstate"]


@pytest.mark.parametrize("is_related", [True, False], ids=["older", "another folder's"])
def test_any_other_file_of_terraforms_stops_the_run(configure, tmp_path, is_related):
    write(configure(), OWN, "a")
    if is_related:
        shutil.copy(tmp_path / "state" / "default.json", tmp_path / "terraform.tfstate")
        write(configure(), OWN, "b")
    else:
        write(configure(), {}, "b", state_path=Path("terraform.tfstate"))
    with pytest.raises(DiagnosticError, match="two states"):
        read(configure(), {})


def test_a_new_local_block_does_not_leave_the_state_behind(configure, tmp_path):
    write(configure(), {}, "a")
    configuration = configure('backend "local" {}')
    with pytest.raises(DiagnosticError, match="backend has changed"):
        read(configuration, {})
    initialise_backend(configuration, migrate=True, environ={})
    assert (names(read(configuration, {})), states_in(tmp_path)) == (["a"], ["terraform.tfstate"])


def test_a_block_that_names_the_same_file_is_no_change(configure):
    write(configure(), {}, "a", state_path=Path("terraform.tfstate"))
    assert names(write(configure('backend "local" {}'), {}, "b")) == names(read(configure(), {})) == ["a", "b"]
    initialise_backend(configure(), migrate=True, environ={})
    assert names(read(configure(), {})) == ["a", "b"]


def test_terraforms_file_beside_a_block_is_a_leftover_only_if_the_backend_has_a_state(
    configure, in_cluster, environ, secret_store
):
    write(configure(), {}, "local", state_path=Path("terraform.tfstate"))
    with pytest.raises(DiagnosticError, match="backend has changed"):
        read(configure(in_cluster()), environ)
    save(secret_store(), record("shared"))
    assert names(read(configure(in_cluster()), environ)) == ["shared"]


def test_other_backends_are_refused_by_name_unless_overridden(configure):
    configuration = configure('backend "consul" {}')
    with pytest.raises(DiagnosticError, match=r'main.tf:2.*Backend "consul".*HCLK8S_BACKEND=local'):
        read(configuration, {})
    assert write(configuration, {}, "a", state_path=Path("mine.json")).serial == 1
    initialise_backend(configuration, backend_config=["key=prod"], environ={"HCLK8S_BACKEND": "local"})
    assert write(configuration, {"HCLK8S_BACKEND": "local"}, "a").serial == 1


def test_a_rehearsal_overrides_every_backend(configure, tmp_path):
    write(configure(S3), {}, "a", state_folder=tmp_path / "apart", state_path=Path("mine.json"))
    assert [path.relative_to(tmp_path) for path in tmp_path.rglob("*.json")] == [Path("apart/default.json")]


@pytest.mark.parametrize(
    ("block", "variables", "message"),
    [
        ("", {"HCLK8S_BACKEND": "cloud"}, "Invalid HCLK8S_BACKEND"),
        (S3, {"HCLK8S_BACKEND": "kubernetes"}, "needs a secret_suffix"),
        ('backend "kubernetes" {\nsecret_sufix = "a"\n}', {}, 'main.tf:3.*Did you mean "secret_suffix"'),
        ('backend "kubernetes" {\nsecret_suffix = "a"\nnamespace = "a/b"\n}', {}, "Invalid backend namespace"),
        ('backend "kubernetes" {\nsecret_suffix = uuid()\n}', {}, "must be known"),
        ('backend "kubernetes" {\nsecret_suffix = local.a\n}', {}, "Cycle"),
    ],
)
def test_mistakes_in_the_backend_are_named(configure, block, variables, message):
    with pytest.raises(DiagnosticError, match=message):
        read(configure(block, "locals {\na = local.b\nb = local.a\n}"), variables)


def test_the_block_may_use_variables_and_locals(configure, in_cluster, environ, secret_store):
    rest = (
        'variable "stage" {}\nlocals {\nsuffix = lower(local.stage)\nstage = var.stage\nother = null_resource.x.id\n}'
    )
    write(configure(in_cluster("${local.suffix}"), rest), environ, "a", variables={"stage": "PROD"})
    assert names(secret_store(suffix="prod").read()) == ["a"]
    assert names(read(configure(in_cluster("${local.suffix}"), rest), environ | {"TF_VAR_stage": "Prod"})) == ["a"]


def test_backend_config_is_remembered_privately(configure, environ, namespace, tmp_path, secret_store):
    configuration, environ = configure(S3), environ | {"HCLK8S_BACKEND": "kubernetes"}
    (tmp_path / "prod.hcl").write_bytes(f'\ufeffnamespace = "{namespace}"\r\nsecret_suffix = "early"'.encode())
    options = ["prod.hcl", "secret_suffix=late", 'labels={team="shop"}', "insecure=false"]
    initialise_backend(configuration, backend_config=options, environ=environ)
    initialise_backend(configuration, environ=environ)
    write(configuration, environ, "a")
    assert names(secret_store(suffix="late").read()) == ["a"]
    assert stat.S_IMODE((tmp_path / ".hclk8s" / "backend.json").stat().st_mode) == 0o600
    with pytest.raises(DiagnosticError, match="backend has changed"):
        initialise_backend(configuration, backend_config=["prod.hcl"], environ=environ)


@pytest.mark.parametrize(
    ("option", "message"),
    [("bucket=b", 'no argument named "bucket"'), ("insecure=maybe", "fit"), ("absent.hcl", "absent")],
)
def test_a_bad_backend_config_is_named(configure, option, message):
    with pytest.raises(DiagnosticError, match=message):
        initialise_backend(configure('backend "kubernetes" {}'), backend_config=[option], environ={})


def test_what_terraform_init_was_given_is_honoured(configure, environ, namespace, tofu, tmp_path, secret_store):
    block = 'backend "kubernetes" {{\nsecret_suffix = "{}"\nlabels = {{ team = "shop" }}\ninsecure = false\n}}'
    configuration = configure(block.format("placeholder"))
    tofu(tmp_path, "init", f"-backend-config=namespace={namespace}", "-backend-config=secret_suffix=prod")
    save(secret_store(suffix="prod"), record("prod"))
    save(secret_store(suffix="edited"), record("edited"))
    assert names(read(configuration, environ)) == ["prod"]
    edited = configure(block.format("edited"))
    with pytest.raises(DiagnosticError, match=r'"prod".*now.*"edited"'):
        read(edited, environ)
    tofu(tmp_path, "init", "-reconfigure", f"-backend-config=namespace={namespace}")
    assert names(read(edited, environ)) == ["edited"]


def test_state_migrates_to_the_cluster_and_back(configure, in_cluster, environ, tmp_path):
    local = configure()
    lineage = write(local, environ, "a").lineage
    write(local, environ, "b", "dev")
    (tmp_path / "state" / "unrelated.json").write_text("{}")

    remote = configure(in_cluster())
    for refused in (lambda: read(remote, environ), lambda: initialise_backend(remote, environ=environ)):
        with pytest.raises(DiagnosticError, match=r"backend has changed.*-migrate-state"):
            refused()
    assert initialise_backend(remote, migrate=True, environ=environ).migrated == ("default", "dev")
    assert not (tmp_path / "state" / "default.json").exists()
    assert (tmp_path / "state" / "default.json.backup").exists()
    write(remote, environ, "c")

    with pytest.raises(DiagnosticError, match="backend has changed"):
        read(local, environ)
    initialise_backend(local, migrate=True, environ=environ)
    assert (names(read(local, {})), read(local, {}).lineage) == (["a", "c"], lineage)
    assert names(read(local, {}, "dev")) == ["b"]


def test_a_change_is_noticed_without_any_init(configure, in_cluster, environ):
    write(configure(in_cluster("one")), environ, "a")
    other = configure(in_cluster("two"))
    with pytest.raises(DiagnosticError, match=r'"one".*now.*"two"'):
        read(other, environ)
    initialise_backend(other, reconfigure=True, environ=environ)
    assert not read(other, environ).exists


def test_another_address_must_lead_to_the_state(configure, in_cluster, environ, proxy):
    configuration = configure(in_cluster())
    initialise_backend(configuration, environ=environ)
    with pytest.raises(DiagnosticError, match="backend has changed"):
        read(configuration, environ, kubeconfig=str(proxy.kubeconfig))
    write(configuration, environ, "a")
    assert names(read(configuration, environ, kubeconfig=str(proxy.kubeconfig))) == ["a"]


def test_a_migration_overwrites_another_state_only_by_force(configure, in_cluster, environ, secret_store):
    save(secret_store(), record("theirs"))
    write(configure(), environ, "mine")
    remote = configure(in_cluster())
    with pytest.raises(DiagnosticError, match="already holds a state"):
        initialise_backend(remote, migrate=True, environ=environ)
    assert names(secret_store().read()) == ["theirs"]
    initialise_backend(remote, force_copy=True, environ=environ)
    assert names(read(remote, environ)) == ["mine"]


def test_terraforms_own_record_of_init_is_understood(configure, tmp_path):
    """Terraform 1.15.5 wrote the file for this block. It lays it out, and hashes it, unlike OpenTofu."""
    (tmp_path / ".terraform").mkdir()
    shutil.copy(Path(__file__).with_name("terraform-1.15-init.json"), tmp_path / ".terraform" / "terraform.tfstate")
    block = 'backend "kubernetes" {\nsecret_suffix = "tf"\nload_config_file = false\nlabels = { a = "b" }\n}'
    arguments = backend_arguments(configure(block), "kubernetes", None, {"environ": {}})
    assert (arguments["secret_suffix"], arguments["namespace"]) == ("big", "state-probe")
