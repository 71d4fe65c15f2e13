"""An external key provider (`keys`) and an external method (`xor`), as OpenTofu's protocols have them."""

import itertools
import json
import os
import sys
from base64 import b64decode, b64encode

is_provider = sys.argv[1] == "keys"
magic = "OpenTofu-External-" + ("Key-Provider" if is_provider else "Encryption-Method")
print(json.dumps({"magic": magic, "version": 1}), flush=True)
asked = json.load(sys.stdin) or {}
if is_provider:
    key, earlier = b64encode(os.urandom(32)).decode(), (asked.get("external_data") or {}).get("key")
    reply = {"keys": {"encryption_key": key, "decryption_key": earlier}, "meta": {"external_data": {"key": key}}}
else:
    pairs = zip(b64decode(asked["payload"]), itertools.cycle(b64decode(asked["key"])))
    reply = {"payload": b64encode(bytes(one ^ other for one, other in pairs)).decode()}
print(json.dumps(reply))
