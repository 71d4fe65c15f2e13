"""The least that a run costs: Python, the libraries, and the requests. No HCL is read, and nothing is compared.

usage: floor.py plan|change|create, in a folder that `workload.write` has filled.
"""

import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

_IN_FLIGHT = 32


def main(work: str) -> None:
    gc.disable()
    import_module("asyncio")
    import_module("click")
    if work == "change":
        import_module("deepdiff")
    import msgspec

    from hclk8s.cluster.connection import connect
    from hclk8s.cluster.reading import read_objects
    from hclk8s.mapping.catalog import Catalog
    from hclk8s.mapping.objects import identity_of

    cluster, catalog = connect({}, folder=Path(), environ=os.environ), Catalog()
    bodies = msgspec.json.decode(Path("objects.json").read_bytes())["items"]
    objects = [(catalog.kind(each["apiVersion"], each["kind"]), each) for each in bodies]
    if work == "create":
        with ThreadPoolExecutor(_IN_FLIGHT) as pool:
            for is_namespaced in (False, True):
                chosen = [each for each in objects if each[0].namespaced is is_namespaced]
                list(pool.map(lambda each: cluster.apply(*each, manager="floor", force=False), chosen))
    else:
        msgspec.json.decode(Path("state/default.json").read_bytes())
        if not all(read_objects(cluster, [(kind, identity_of(each)) for kind, each in objects]).values()):
            raise SystemExit("Some of the objects are not in the cluster.")
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
