"""A plugin of protocol 6 that misbehaves on request, and has features that no small real plugin has.

A `fake_thing` is a file in `things/`. Its `fault` argument says how a call about it goes wrong, and FAKE_FAULT does so
for the plugin's start. Every call is noted in `calls`, and every process in `starts`.
"""

import json
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgpack

UNKNOWN = msgpack.ExtType(0, b"\0")
STOPPED = threading.Event()


def fake_mirror(folder):
    """Put the plugin into a mirror, as hashicorp/fake."""
    from hclk8s.base.platforms import this_platform

    program = folder / "registry.opentofu.org/hashicorp/fake/1.0.0" / this_platform() / "terraform-provider-fake_v1.0.0"
    program.parent.mkdir(parents=True)
    root = Path(__file__).parents[2]
    program.write_text(f"#!/bin/sh\nPYTHONPATH='{root}' exec '{sys.executable}' -m tests.support.fake_plugin\n")
    program.chmod(0o755)
    return folder


def block(**flags):
    return {
        "attributes": [
            {"name": name, "type": b'"string"', **dict.fromkeys(each.split(), True)} for name, each in flags.items()
        ]
    }


def value(data):
    return {"msgpack": msgpack.packb(data)}


def read(message):
    return msgpack.unpackb(message.msgpack)


def problem(summary):
    return {"problems": [{"severity": 1, "summary": summary}]}


def file_of(thing):
    return Path("things", thing["name"])


class Fake:
    def GetProviderSchema(self, request):
        from hclk8s.plugins.protocol.messages import message_class

        def entry(name, members, version=0):
            return {
                "key": name,
                "value": message_class(6, "Schema")(version=version, block=members).SerializeToString(),
            }

        thing = block(
            id="computed",
            name="required",
            size="optional",
            fault="optional",
            key_wo="optional write_only",
            tier="optional computed",
        )
        return {
            "provider": {"block": block(region="optional")},
            "resources": [
                entry("fake_thing", thing, int(os.environ.get("FAKE_VERSION", "1"))),
                entry("fake_item", thing),
            ],
            "ephemerals": [entry("fake_token", block(token="computed sensitive"))],
            "meta": {"block": block(team="optional")},
            "server": {"moves": True, "plans_deletions": True},
        }

    def GetResourceIdentitySchemas(self, request):
        from hclk8s.plugins.protocol.messages import message_class

        version, attributes = int(os.environ.get("FAKE_IDENTITY", "0")), block(name="required", zone="")
        schema = message_class(6, "IdentitySchema")(version=version, **attributes).SerializeToString()
        return {"identities": [{"key": "fake_thing", "value": schema}]}

    def UpgradeResourceIdentity(self, request):
        return {"identity": {"data": value(json.loads(request.stored.json) | {"zone": "upgraded"})}}

    def ImportResourceState(self, request):
        identity = {"name": request.id, "zone": None} if request.id else read(request.identity.data)
        thing = dict.fromkeys(("id", "size", "fault", "key_wo", "tier")) | {"name": identity["name"]}
        return {"found": [{"type_name": "fake_thing", "state": value(thing), "identity": {"data": value(identity)}}]}

    def ConfigureProvider(self, request):
        Path("things").mkdir(exist_ok=True)
        Path("pid").write_text(str(os.getpid()))
        self.region = read(request.config)["region"]

    def UpgradeResourceState(self, request):
        return {"state": value(json.loads(request.stored.json))}

    MoveResourceState = UpgradeResourceState

    def ReadResource(self, request):
        path = file_of(read(request.state))
        if read(request.state)["fault"] == "defer":
            return {"state": value(None), "deferred": b""}
        return {
            "state": value(json.loads(path.read_text())["thing"] if path.exists() else None),
            "private": request.private,
        }

    def PlanResourceChange(self, request):
        prior, thing = read(request.prior), read(request.proposed)
        if thing is None:
            return {"state": value(None)}
        if prior is None:
            thing |= {"id": UNKNOWN, "tier": thing["tier"] or "basic"}
        forcing = ["key_wo"] if thing["fault"] == "rekey" and read(request.config)["key_wo"] else []
        if thing["fault"] == "churn":
            return {"state": value(thing | {"id": UNKNOWN}), "is_legacy": True}
        if thing["fault"] == "invent":
            thing["size"] = "invented"
        if thing["fault"] == "waver":
            thing["tier"] = str(time.time())
        return {
            "state": value(thing),
            "replace": [{"steps": [{"name": each}]} for each in ("name", "id", *forcing)],
            "private": b"planned",
        }

    def ApplyResourceChange(self, request):
        prior, thing = read(request.prior), read(request.planned)
        fault = (thing or prior)["fault"]
        if thing is None:
            if fault == "cling":
                return {"state": value(prior), **problem("It is still in use")}
            file_of(prior).unlink()
            return {"state": value(None)}
        if fault == "refuse":
            return {"state": value(None), **problem(f"The size {thing['size']} is refused")}
        if fault == "crash":
            print(
                '{"@level":"info","@message":"the password is hunter2"}\npanic: it has crashed',
                file=sys.stderr,
                flush=True,
            )
            os._exit(2)
        if fault == "garble":
            return {"state": value([1, 2])}
        thing |= {"id": f"id-{thing['name']}"}
        file_of(thing).write_text(
            json.dumps({"thing": thing, "key": read(request.config)["key_wo"], "region": self.region})
        )
        if fault == "hang":
            STOPPED.wait()
        return {
            "state": value(thing),
            "private": request.private,
            **(problem("It is half made") if fault in ("half", "hang") else {}),
        }

    def OpenEphemeralResource(self, request):
        return {
            "state": value({"token": "open-sesame"}),
            "private": b"lease",
            "renew_at": {"seconds": int(time.time())},
        }

    def StopProvider(self, request):
        STOPPED.set()


def serve():
    import grpc

    from hclk8s.plugins.protocol.messages import METHODS, message_class

    def handler(name):
        def handle(content, context):
            with open("calls", "a") as calls:
                print(name, file=calls)
            request = message_class(6, f"{name}Request").FromString(content)
            if getattr(request, "meta", None) and request.meta.msgpack:
                with open("meta", "a") as meta:
                    print(name, read(request.meta)["team"], file=meta)
            answer = getattr(fake, name, lambda _: None)(request)
            return message_class(6, f"{name}Response")(**answer or {}).SerializeToString()

        return grpc.unary_unary_rpc_method_handler(handle)

    with open("starts", "a") as starts:
        print(os.getpid(), file=starts)
    if fault := os.environ.get("FAKE_FAULT"):
        print("cannot find the library", file=sys.stderr, flush=True)
        print("Usage: run me by hand" if fault == "chatter" else "", end="\n" * (fault == "chatter"), flush=True)
        time.sleep(0 if fault == "exit" else 600)
        sys.exit(3)
    fake, server, socket = (
        Fake(),
        grpc.server(ThreadPoolExecutor(8)),
        Path(os.environ["PLUGIN_UNIX_SOCKET_DIR"], "fake"),
    )
    shutdown = {"Shutdown": grpc.unary_unary_rpc_method_handler(lambda *_: os._exit(0))}
    services = {"tfplugin6.Provider": {name: handler(name) for name in METHODS}, "plugin.GRPCController": shutdown}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(*each) for each in services.items()])
    server.add_insecure_port(f"unix:{socket}")
    server.start()
    print(f"1|6|unix|{socket}|grpc|", flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    serve()
