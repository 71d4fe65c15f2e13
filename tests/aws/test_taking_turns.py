"""A folder with a bucket beside its Kubernetes resources, release and password, which both tools apply."""

import pytest

from tests.sharing.test_taking_turns import APPLY, CHART, MIXED
from tests.sharing.test_taking_turns_offline import http_block
from tests.support.backends import aws_client, s3_at
from tests.support.commands import SharedFolder
from tests.support.plugins import AWS, HELM_3, SMALL
from tests.support.servers import aws_provider, moto
from tests.support.stand_ins import GitLab, handler_of
from tests.support.web import serving

BUCKET = """
resource "aws_s3_bucket" "files" { bucket_prefix = "shop-" }
"""
USE_OF_THE_BUCKET = """
resource "aws_s3_object" "edition" {
  bucket  = aws_s3_bucket.files.id
  key     = "edition.txt"
  content = var.edition
}
resource "kubernetes_config_map_v1" "bucket" {
  metadata {
    name      = "bucket"
    namespace = "NS"
  }
  data = { name = aws_s3_bucket.files.id, key = aws_s3_object.edition.key }
}
"""


@pytest.fixture
def aws(tmp_path_factory):
    with moto(tmp_path_factory.mktemp("moto")) as url:
        yield url


def shop_buckets(client):
    return [each["Name"] for each in client.list_buckets()["Buckets"] if each["Name"].startswith("shop-")]


@pytest.mark.parametrize(("first", "second"), [("ours", "tofu"), ("tofu", "ours")])
def test_either_tool_changes_what_the_other_applied(first, second, aws, tmp_path, kubeconfig, namespace, live):
    text = (MIXED + BUCKET + USE_OF_THE_BUCKET).replace("NS", namespace).replace("CHART", str(CHART))
    text = s3_at(aws)("shop").but(use_lockfile=True).block + aws_provider(aws) + text
    folder, client = SharedFolder(tmp_path, text, AWS, SMALL, HELM_3, kubeconfig=kubeconfig), aws_client("s3", aws)
    first, second = getattr(folder, first), getattr(folder, second)
    first("init")
    first(*APPLY)
    (bucket,) = shop_buckets(client)
    second("init")
    second("plan", "-detailed-exitcode")

    folder.edit('bucket_prefix = "shop-"', '\nbucket_prefix = "shop-"\ntags = { team = "red" }\n')
    second(*APPLY, "-var=edition=2")
    first("plan", "-detailed-exitcode", "-var=edition=2")
    assert shop_buckets(client) == [bucket] == [live("configmap", "bucket")["data"]["name"]]
    assert client.get_bucket_tagging(Bucket=bucket)["TagSet"] == [{"Key": "team", "Value": "red"}]
    assert client.get_object(Bucket=bucket, Key="edition.txt")["Body"].read() == b"2"
    assert live("deployment", "shop")["spec"]["template"]["spec"]["containers"][0]["image"] == "web:2"


def test_a_bucket_made_as_the_backend_goes_down_is_not_made_again(aws, tmp_path):
    server, client, mended = GitLab(), aws_client("s3", aws), tmp_path / "mended"

    def answer(*request):
        return (503, {}) if shop_buckets(client) and not mended.exists() else server(*request)

    with serving(handler_of(answer)) as url:
        folder = SharedFolder(tmp_path, http_block(f"{url}/state") + aws_provider(aws) + BUCKET, AWS)
        folder.ours("init")
        failed = folder.ours(*APPLY, check=False)
        (bucket,) = shop_buckets(client)
        assert (failed.code, "errored.tfstate" in failed.err) == (1, True), failed
        assert folder.document("errored.tfstate")["resources"][0]["instances"][0]["attributes"]["id"] == bucket

        mended.touch()
        stopped = folder.ours(*APPLY, check=False)
        assert (stopped.code, "errored.tfstate" in stopped.err) == (1, True), stopped
        folder.ours("state", "push", "errored.tfstate")
        folder.ours(*APPLY)
        folder.tofu("init")
        folder.assert_settled()
    assert shop_buckets(client) == [bucket]
