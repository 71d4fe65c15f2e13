"""A folder that makes an EKS cluster and fills it, rehearsed with no AWS."""

import shutil
from pathlib import Path

from tests.support.plugins import AWS, HELM_3, SMALL, plugin_flags
from tests.support.servers import aws_provider

EKS = """
data "aws_availability_zones" "all" {}
data "aws_caller_identity" "own" {}
data "aws_eks_cluster_auth" "main" { name = aws_eks_cluster.main.name }
data "tls_certificate" "issuer" { url = aws_eks_cluster.main.identity[0].oidc[0].issuer }

resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }
resource "aws_subnet" "each" {
  count             = 3
  vpc_id            = aws_vpc.main.id
  availability_zone = data.aws_availability_zones.all.names[count.index]
  cidr_block        = cidrsubnet(aws_vpc.main.cidr_block, 8, count.index)
}
data "aws_iam_policy_document" "trust" {
  statement { actions = ["sts:AssumeRole"] }
}
resource "aws_iam_role" "main" { assume_role_policy = data.aws_iam_policy_document.trust.json }
resource "aws_eks_cluster" "main" {
  name     = "main"
  role_arn = aws_iam_role.main.arn
  vpc_config { subnet_ids = aws_subnet.each[*].id }
}
resource "aws_iam_openid_connect_provider" "main" {
  url             = aws_eks_cluster.main.identity[0].oidc[0].issuer
  client_id_list  = ["sts.amazonaws.com"]
  thumbprint_list = [data.tls_certificate.issuer.certificates[0].sha1_fingerprint]
}
resource "aws_s3_bucket" "files" { bucket = "files-${data.aws_caller_identity.own.account_id}" }

provider "kubernetes" {
  host  = aws_eks_cluster.main.endpoint
  token = data.aws_eks_cluster_auth.main.token
}
provider "helm" {
  kubernetes = { host = aws_eks_cluster.main.endpoint }
}
resource "helm_release" "shop" {
  name      = "shop"
  namespace = "NS"
  chart     = "./chart"
}
resource "kubernetes_secret_v1" "cluster" {
  metadata {
    name        = aws_s3_bucket.files.id
    namespace   = "NS"
    annotations = { "eks.amazonaws.com/role-arn" = aws_iam_role.main.arn }
  }
  binary_data = { ca = aws_eks_cluster.main.certificate_authority[0].data }
}
"""


def test_an_eks_folder_is_rehearsed_and_settles(folder, offline_cli, sandbox, live):
    def rehearse(*words):
        return offline_cli(folder.path, "--sandbox", *words, env={"HCLK8S_SANDBOX": sandbox.folder}).checked().out

    shutil.copytree(Path(__file__).parents[1] / "helm" / "chart", folder.path / "chart")
    folder.write(aws_provider("http://127.0.0.1:1") + EKS)
    rehearse("init", *plugin_flags(AWS, HELM_3, SMALL))
    assert "  aws_eks_cluster.main\n" in rehearse("apply", "-auto-approve").partition("Mocked in")[2]
    assert live("deployment")
    rehearse("plan", "-detailed-exitcode")
    rehearse("destroy", "-auto-approve")
