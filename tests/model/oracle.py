"""What the cluster must hold after an apply, by the rules in docs/planning.md. It uses none of the product's code.

An object must be what the server would make if it were created now, from its block and from what others have added
that the rules keep. So the server supplies the defaults, and no history may show in the result.
"""

from typing import NamedTuple

from tests.model.comparison import differences
from tests.model.kinds import KINDS, REPLICAS
from tests.model.paths import put
from tests.model.spellings import Spelling

PEOPLE = ("kubectl-edit", "kubectl-patch", "k9s", "dashboard")
UNKNOWN_PROGRAM = "odd-program"
HELM_RECORD = "helm.sh/release.v1"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class Addition(NamedTuple):
    uid: str
    path: str


def uid_of(api_object):
    return api_object["metadata"]["uid"]


def is_label_or_annotation(path):
    return "metadata/labels/" in path or "metadata/annotations/" in path


def enclosing_field(kind, path):
    """The field, of those that a block can declare, that holds this addition. None if there is none."""
    return next((each for each in kind.choices if path.startswith(f"{each}/")), None)


def _port_key(api_object, path):
    """The number and protocol of the Service's port that the path leads into, if it does."""
    ports = api_object["spec"]["ports"] if api_object["kind"] == "Service" else ()
    keys = ((each["port"], each["protocol"]) for each in ports if path.startswith(f"spec/ports[{each['name']}]/"))
    return next(keys, None)


class Oracle:
    def __init__(self, api, namespace):
        self._api, self._namespace = api, namespace
        self._empty_namespace = api.new_namespace()
        #: The values of the additions that must stay.
        self._kept = {}
        #: For an addition inside a port, the number and protocol by which the server knows that port.
        self._port_keys = {}
        #: By identity, the UID that must stay.
        self.uids = {}

    def live(self):
        return {
            (kind.name, name): api_object
            for kind in KINDS
            for name, api_object in self._api.list(kind.api_version, kind.name, self._namespace).items()
            if api_object.get("type") != HELM_RECORD
        }

    def has_kept(self, api_object, path):
        """Whether an addition that must stay lies at the path, or under it."""
        return any(uid == uid_of(api_object) and f"{kept}/".startswith(f"{path}/") for uid, kept in self._kept)

    def added(self, api_object, path, value, manager):
        if is_label_or_annotation(path) or manager not in PEOPLE:
            self._kept[Addition(uid_of(api_object), path)] = value
            self._port_keys[Addition(uid_of(api_object), path)] = _port_key(api_object, path)

    def deleted(self, api_object):
        self.uids = {identity: uid for identity, uid in self.uids.items() if uid != uid_of(api_object)}

    def interrupted(self, blocks):
        """An apply of these blocks was cut short. Gives what it had no right to do, even so."""
        identities = {block.identity for block in blocks}
        self.uids = {identity: uid for identity, uid in self.uids.items() if identity in identities}
        live = self.live()
        self._forget_replaced_ports({uid_of(each): each for each in live.values()})
        return self._lost_objects(live)

    def problems(self, blocks, before):
        """What is wrong after an apply of these blocks, which found the objects `before`."""
        problems, live = self.interrupted(blocks), self.live()
        problems += [f"{key} is left over" for key in live.keys() - {block.key for block in blocks}]
        for block in blocks:
            if found := live.get(block.key):
                expected = self._expected(block, found, before.get(block.key))
                problems += [f"{block.address}: {each}" for each in differences(found, expected)]
                self.uids[block.identity] = uid_of(found)
            else:
                problems.append(f"{block.address} has no object")
        return problems

    def _forget_replaced_ports(self, by_uid):
        """With another number or protocol it is another port, and the old one has gone whole."""
        for addition, key in self._port_keys.items():
            if key and addition.uid in by_uid and _port_key(by_uid[addition.uid], addition.path) != key:
                self._kept.pop(addition, None)

    def _lost_objects(self, live):
        remaining = {uid_of(each) for each in live.values() if "deletionTimestamp" not in each["metadata"]}
        return [f"{identity[:2]} was deleted" for identity, uid in self.uids.items() if uid not in remaining]

    def _expected(self, block, found, earlier):
        wanted = block.api_object(self._empty_namespace)
        for path, value in block.kind.always_sent.items() if block.spelling is Spelling.TYPED else ():
            put(wanted, path, value)
        if REPLICAS in block.kind.choices and REPLICAS not in block.fields:
            # The live count stays. No rule says what it is once the object has been lost or renamed.
            put(wanted, REPLICAS, (earlier or found)["spec"]["replicas"])
        is_unwritten = earlier and earlier["metadata"]["resourceVersion"] == found["metadata"]["resourceVersion"]
        text = found["metadata"].get("annotations", {}).get(_LAST_APPLIED)
        if text and (block.spelling is Spelling.KUBECTL or is_unwritten):
            # A client-side apply keeps it. Whether it is right shows when a later one drops a field.
            # Another spelling alone is no change, so it then stays until the object's next write.
            wanted["metadata"].setdefault("annotations", {})[_LAST_APPLIED] = text
        for addition in [each for each in self._kept if each.uid == uid_of(found)]:
            if enclosing_field(block.kind, addition.path) in (None, *block.fields):
                put(wanted, addition.path, self._kept[addition])
            else:  # A dropped block goes whole.
                del self._kept[addition]
        return self._api.create(wanted, dry_run=True)
