import io
import json
import os
import subprocess
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hclk8s.config.install import install_modules
from hclk8s.config.loader import load_configuration
from hclk8s.hcl.diagnostics import DiagnosticError
from tests.config.folders import write


def git(folder, *arguments):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.test")
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


@pytest.fixture
def repository(tmp_path):
    """Its module in `app` calls one beside it, which has the local `one` at the tag v1 and `two` after it."""
    folder = write(tmp_path / "repository", '-- app/main.tf --\nmodule "inner" { source = "../inner" }\n')
    git(folder, "init")
    for name, tag in (("one", "v1"), ("two", "v2")):
        write(folder / "inner", f"locals {{ {name} = 1 }}")
        git(folder, "add", ".")
        git(folder, "commit", "-m", name)
        git(folder, "tag", tag)
    return f"git::{folder.as_uri()}"


def calling(tmp_path, source, version=None):
    return write(tmp_path / "root", f'module "m" {{\n source = "{source}"\n version = {json.dumps(version)}\n}}\n')


def inner_locals(folder):
    return list(load_configuration(folder).modules["m", "inner"].locals)


def test_git_modules_are_downloaded_once_and_again_when_their_source_changes(tmp_path, repository):
    root, lines = calling(tmp_path, f"{repository}//app?ref=v1"), []
    install_modules(root, False, lines.append)
    install_modules(root, False, lines.append)
    assert (inner_locals(root), len(lines)) == (["one"], 1)
    calling(tmp_path, f"{repository}//app?ref=v2&depth=1")
    with pytest.raises(DiagnosticError, match=r'another source. Run "hclk8s init"'):
        load_configuration(root)
    install_modules(root)
    assert inner_locals(root) == ["two"]


def test_what_opentofu_downloaded_is_used(tmp_path, repository, tofu):
    root = write(tmp_path / "root", f'module "m" {{ source = "{repository}//app?ref=v1" }}\n')
    tofu(root, "init")
    assert inner_locals(root) == ["one"]


@pytest.mark.parametrize(
    ("suffix", "message"),
    [
        ("?ref=--orphan=x", "not the name of a branch"),
        ("?ref=v9", "git checkout failed"),
        ("?depth=-x", "whole number"),
        ("//nothing", "no single folder"),
        ("//../..", "leads out of the package"),
    ],
)
def test_a_bad_git_source_keeps_the_earlier_download(tmp_path, repository, suffix, message):
    install_modules(calling(tmp_path, f"{repository}//app"))
    with pytest.raises(DiagnosticError, match=message):
        install_modules(calling(tmp_path, repository + suffix))
    assert inner_locals(calling(tmp_path, f"{repository}//app")) == ["two"]
    assert sorted(os.listdir(tmp_path / "root/.terraform/modules")) == ["m", "modules.json"]


def test_a_git_url_is_never_an_option(tmp_path):
    with pytest.raises(DiagnosticError, match="A git URL must start with"):
        install_modules(calling(tmp_path, "git::--version"))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.tokens[self.path] = self.headers["Authorization"]
        content = self.server.pages.get(self.path)
        self.send_response(404 if content is None else 200)
        if isinstance(content, str):
            self.send_header("X-Terraform-Get", content)
        self.end_headers()
        if isinstance(content, bytes | dict):
            self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.pages, running.tokens, running.host = {}, {}, f"127.0.0.1:{running.server_port}"
        thread = threading.Thread(target=running.serve_forever, args=(0.01,))
        thread.start()
        yield running
        running.shutdown()
        thread.join()


def tar(files, links=()):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
        for name, target in links:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            archive.addfile(entry)
    return content.getvalue()


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.mark.skipif(not hasattr(tarfile, "data_filter"), reason="tar archives need Python 3.11.4")
def test_a_registry_gives_the_newest_allowed_version_until_an_upgrade(tmp_path, server):
    settings = tmp_path / "settings.tfrc"
    settings.write_text(
        f'host "{server.host}" {{\n services = {{ "modules.v1" = "http://{server.host}/v1/" }}\n}}\n'
        f'credentials "{server.host}" {{ token = "t" }}\n'
    )
    environ = {"TF_CLI_CONFIG_FILE": str(settings)}
    versions = [{"version": "1.0.0"}, {"version": "2.0.0"}]
    server.pages |= {
        "/v1/acme/app/k8s/versions": {"modules": [{"versions": versions}]},
        "/v1/acme/app/k8s/1.0.0/download": "/old.tar.gz//*",
        "/v1/acme/app/k8s/1.1.0/download": {"location": f"http://{server.host}/new?archive=zip"},
        "/old.tar.gz": tar({"app-1.0.0/sub/main.tf": "locals { old = 1 }"}),
        "/new": zipped({"sub/main.tf": "locals { new = 1 }"}),
    }
    source = f"{server.host}/acme/app/k8s//sub"
    root = calling(tmp_path, source, "~> 1.0")
    assert list(install_modules(root, environ=environ).modules["m",].locals) == ["old"]
    versions.append({"version": "1.1.0"})
    assert list(install_modules(root, environ=environ).modules["m",].locals) == ["old"]
    assert list(install_modules(root, True, environ=environ).modules["m",].locals) == ["new"]
    assert (server.tokens["/v1/acme/app/k8s/versions"], server.tokens["/new"]) == ("Bearer t", None)
    calling(tmp_path, source, ">= 3")
    with pytest.raises(DiagnosticError, match=r"downloaded at version 1\.1\.0"):
        load_configuration(root)
    with pytest.raises(DiagnosticError, match=r"The newest is 2\.0\.0"):
        install_modules(root, environ=environ)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tgz", tar({"../../escaped": ""}), "leads out"),
        ("a.zip", zipped({"../../escaped": ""}), "leads out"),
        ("a.tgz", tar({"up/escaped": ""}, [("up", "../..")]), "points up or out"),
        ("a.zip", b"not an archive", "Cannot unpack"),
        ("a.tgz", b"not an archive", "Cannot unpack"),
        ("a.tgz?checksum=sha256:00", tar({}), "Wrong checksum"),
    ],
    ids=["tar path", "zip path", "link", "damaged zip", "damaged tar", "checksum"],
)
@pytest.mark.skipif(not hasattr(tarfile, "data_filter"), reason="tar archives need Python 3.11.4")
def test_a_bad_archive_leaves_nothing(tmp_path, server, name, content, message):
    server.pages[f"/{name.partition('?')[0]}"] = content
    with pytest.raises(DiagnosticError, match=message):
        install_modules(calling(tmp_path, f"http://{server.host}/{name}"))
    assert [each.name for each in tmp_path.rglob("*") if each.is_file()] == ["main.tf"]


def test_a_password_in_a_source_is_sent_but_not_told(tmp_path, server):
    lines = []
    with pytest.raises(DiagnosticError, match="answered 404") as raised:
        install_modules(calling(tmp_path, f"http://me:hunter2@{server.host}/a.zip?key=hunter2"), False, lines.append)
    assert server.tokens == {"/a.zip?key=hunter2": "Basic bWU6aHVudGVyMg=="}
    assert "hunter2" not in f"{raised.value}{lines}"
