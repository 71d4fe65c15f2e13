"""A folder as platform teams have them: a dozen large charts, 50 large CRDs, a cloud provider and a remote backend."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks import charts
from benchmarks.definitions import AS_TEXT, write_large_definitions
from benchmarks.growth import LATENCY
from benchmarks.latency import delayed
from benchmarks.mixed import BUCKET, SECRETS
from benchmarks.rig import APPLY, PLAN, Rig
from benchmarks.side_by_side import Row, compared, written
from tests.support.backends import Place
from tests.support.servers import aws_provider, moto
from tests.support.web import pages, serving

_CHARTS = charts.SIZES | {"mesh": (8, 2), "logs": (6, 0), "policy": (4, 2), "backup": (3, 1), "dns": (2, 0)}
_CHANGE = ("plan", "-input=false", "-no-color", "-var=replicas=2")


def platform(rig: Rig, *, with_peers: bool) -> list[Row]:
    """Both programs plan the one folder and state, since a cluster can hold a definition only once."""
    programs = rig.programs(with_peers=with_peers)
    rig.new_cluster()
    with applied_platform(rig) as folder:

        def row(work: str, *command: str) -> Row:
            runs = {name: partial(program, folder, *command) for name, program in programs.items()}
            return compared(work, rig.in_turns(runs))

        return [row("Plan of the platform folder", *PLAN), row("The same with one release's value changed", *_CHANGE)]


@contextmanager
def applied_platform(rig: Rig) -> Iterator[Path]:
    import boto3

    served: dict[str, bytes] = {}
    with (
        serving(pages(served)) as repository,
        moto(rig.folder("moto")) as cloud,
        delayed(urlsplit(cloud).port, LATENCY) as far_port,
    ):
        served |= charts.repository(repository, _CHARTS)
        login = {"aws_access_key_id": "made-up", "aws_secret_access_key": "made-up", "region_name": "us-east-1"}
        boto3.client("s3", endpoint_url=cloud, **login).create_bucket(Bucket="states")
        folder = written(rig, "platform", 20, prefix="platform")
        write_large_definitions(folder, AS_TEXT)  # With kubernetes_manifest, OpenTofu plans for over 100 s.
        (folder / "releases.tf").write_text(charts.releases(repository, _CHARTS, "platform"))
        (folder / "cloud.tf").write_text(aws_provider(cloud) + BUCKET.replace("NAME", "assets") + SECRETS)
        (folder / "backend.tf").write_text(_backend(f"http://127.0.0.1:{far_port}").block)
        rig.initialise(folder)
        rig.hclk8s(folder, *APPLY)
        yield folder


def _backend(url: str) -> Place:
    switches = ("skip_credentials_validation", "skip_metadata_api_check", "skip_requesting_account_id")
    arguments = {"bucket": "states", "key": "platform", "region": "us-east-1", "endpoints": {"s3": url}}
    arguments |= {"access_key": "made-up", "secret_key": "made-up", "use_path_style": True, "use_lockfile": True}
    return Place("s3", arguments | dict.fromkeys(switches, True), {})
