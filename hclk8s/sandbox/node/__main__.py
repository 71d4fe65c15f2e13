"""The simulated node's process. Its one argument is the sandbox's folder."""

import logging
import sys
import threading
from functools import partial
from pathlib import Path

from hclk8s.cluster.connection import connect
from hclk8s.cluster.kinds import CLAIM, INGRESS, NAMESPACE, POD, SERVICE, VOLUME
from hclk8s.sandbox.layout import Layout
from hclk8s.sandbox.node import load_balancers, storage
from hclk8s.sandbox.node.loop import Loop
from hclk8s.sandbox.node.pods import Pods
from hclk8s.sandbox.node.registration import register


def main(layout: Layout) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    cluster = connect({}, folder=layout.folder, kubeconfig=str(layout.kubeconfig), context=None, environ={}, log=None)
    register(cluster)
    pods = Pods(cluster, layout.failing_images)
    loops = [
        Loop(cluster, POD, pods.tend),
        Loop(cluster, NAMESPACE, pods.tend_namespace),
        Loop(cluster, CLAIM, partial(storage.tend_claim, cluster)),
        Loop(cluster, VOLUME, partial(storage.tend_volume, cluster)),
        Loop(cluster, SERVICE, partial(load_balancers.tend_service, cluster)),
        Loop(cluster, INGRESS, partial(load_balancers.tend_ingress, cluster)),
    ]
    jobs = [job for loop in loops for job in (loop.follow, loop.work)]
    threads = [threading.Thread(target=job, daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    layout.node_ready.touch()
    # A node that has lost a thread exits, so that `status` tells and `up` mends it.
    while all(thread.is_alive() for thread in threads):
        threads[0].join(5)
    sys.exit(1)


if __name__ == "__main__":
    main(Layout(Path(sys.argv[1])))
