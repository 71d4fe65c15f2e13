"""A small OCI registry on loopback, over TLS, that lets in only the holder of a token from its token service."""

import base64
import hashlib
import io
import json
import ssl
import zipfile
from contextlib import contextmanager

import trustme

from tests.support.servers import serving_https
from tests.support.stand_ins import handler_of

INDEX, MANIFEST = "application/vnd.oci.image.index.v1+json", "application/vnd.oci.image.manifest.v1+json"
LOGIN = base64.b64encode(b"ci:made-up").decode()


def zipped(name, text):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        (entry := zipfile.ZipInfo(name)).external_attr = 0o100755 << 16
        archive.writestr(entry, text)
    return content.getvalue()


def serving_tls(answer, authority):
    """Gives the host and port."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    return serving_https(handler_of(answer), context)


class OciRegistry:
    """As the big ones do, it lists tags in pages, and sends the client to another host for a blob."""

    def __init__(self):
        self.authority, self.content, self.descriptors, self.tags, self.seen_by_store = trustme.CA(), {}, {}, {}, []

    @contextmanager
    def serving(self):
        with (
            serving_tls(self.answer, self.authority) as self.host,
            serving_tls(self.blob, self.authority) as self.store,
        ):
            yield self

    def push(self, media_type, content):
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        self.content[digest] = content
        self.descriptors[digest] = {"mediaType": media_type, "digest": digest, "size": len(content)}
        return self.descriptors[digest]

    def artifact(self, media_type, kind, **parts):
        named = {"artifactType": f"application/vnd.opentofu.{kind}"}
        return (
            self.push(media_type, json.dumps({"schemaVersion": 2, "mediaType": media_type} | named | parts).encode())
            | named
        )

    def image(self, kind, archive):
        config = self.push("application/vnd.oci.empty.v1+json", b"{}")
        return self.artifact(MANIFEST, kind, config=config, layers=[self.push("archive/zip", archive)])

    def add_module(self, name, tag, text):
        self.tags.setdefault(name, {})[tag] = self.image("modulepkg", zipped("main.tf", text))["digest"]
        return self.tags[name][tag]

    def add_provider(self, name, version, platforms):
        manifests = [
            self.image("provider-target", zipped("terraform-provider-fake", f"{version} {each}"))
            | {"platform": dict(zip(("os", "architecture"), each.split("_"), strict=True))}
            for each in platforms
        ]
        self.tags.setdefault(name, {})[version] = self.artifact(INDEX, "provider", manifests=manifests)["digest"]

    def answer(self, method, path, query, headers, body):
        if path == "/token":
            is_known = headers["Authorization"] == f"Basic {LOGIN}" or b"refresh_token=renew" in body
            return (200, b'{"access_token": "pass"}') if is_known else (401, b"")
        if headers["Authorization"] != "Bearer pass":
            return 401, b"", {"WWW-Authenticate": f'Bearer realm="https://{self.host}/token",service="registry"'}
        if path == "/v2/":
            return 200, b"{}"
        name, kind, reference = path.removeprefix("/v2/").rsplit("/", 2)
        if name not in self.tags:
            return 404, b""
        if kind == "tags":
            first, *rest = [each for each in sorted(self.tags[name]) if each > query.get("last", "")]
            more = {"Link": f'<{path}?last={first}>; rel="next"'} if rest else {}
            return 200, json.dumps({"tags": [first]}).encode(), more
        if (digest := self.tags[name].get(reference, reference)) not in self.content:
            return 404, b""
        if kind == "blobs":
            return 307, b"", {"Location": f"https://{self.store}/{digest}"}
        facts = {"Content-Type": self.descriptors[digest]["mediaType"], "Docker-Content-Digest": digest}
        # The handler sends a body even after HEAD, which must not pass for the next answer.
        return 200, self.content[digest], facts | {"Connection": "close"}

    def blob(self, method, path, query, headers, body):
        self.seen_by_store.append(headers["Authorization"])
        return 200, self.content[path[1:]]
