"""The aws plugin against moto, beside OpenTofu. `make aws` runs this, as the plugin takes 1.3 GB."""

import pytest

from tests.support.commands import Tofu
from tests.support.comparing import assert_plans_are_equal
from tests.support.plugins import AWS, plugin_flags
from tests.support.servers import aws_provider, moto

RESOURCES = """
terraform {
  backend "local" {}
}

variable "days" { default = 1 }

resource "aws_s3_bucket" "a" { bucket_prefix = "shop-" }

resource "aws_s3_object" "a" {
  bucket  = aws_s3_bucket.a.id
  key     = "days.txt"
  content = var.days
}

resource "aws_vpc" "a" { cidr_block = "10.${var.days}.0.0/16" }

resource "aws_security_group" "a" {
  name   = "web"
  vpc_id = aws_vpc.a.id
  dynamic "ingress" {
    for_each = [80, 443]
    content {
      from_port   = ingress.value
      to_port     = ingress.value
      protocol    = "tcp"
      cidr_blocks = [aws_vpc.a.cidr_block]
    }
  }
}

data "aws_iam_policy_document" "a" {
  statement {
    actions = ["sts:AssumeRole"]
    principals {
      type        = "Service"
      identifiers = ["ec2.amazonaws.com"]
    }
  }
}

resource "aws_iam_role" "a" {
  name                 = "web"
  assume_role_policy   = data.aws_iam_policy_document.a.json
  max_session_duration = 3600 * var.days
}

output "service" { value = provider::aws::arn_parse(aws_iam_role.a.arn).service }
"""


@pytest.fixture
def folder(tmp_path, offline_cli):
    with moto(tmp_path) as url:
        (tmp_path / "main.tf").write_text(aws_provider(url) + RESOURCES)
        offline_cli(tmp_path, "init", *plugin_flags(AWS)).checked()
        yield tmp_path


def test_both_tools_plan_alike_and_accept_each_others_state(folder, offline_cli):
    cli, tofu = offline_cli, Tofu(None, AWS)
    tofu(folder, "init")
    assert len(assert_plans_are_equal(folder, cli, tofu)) == 5
    assert 'service = "iam"' in cli(folder, "apply", "ours.plan").checked().out
    cli(folder, "plan", "-detailed-exitcode").checked()
    tofu(folder, "plan", "-detailed-exitcode")
    changes = assert_plans_are_equal(folder, cli, tofu, "-var=days=2")
    assert {" ".join(each["actions"]) for each in changes.values()} == {"no-op", "update", "delete create"}

    tofu(folder, "apply", "theirs.plan")
    cli(folder, "plan", "-detailed-exitcode", "-var=days=2").checked()
    assert "2 added, 2 changed, 2 destroyed" in cli(folder, "apply", "-auto-approve").checked().out
    assert "5 destroyed" in cli(folder, "destroy", "-auto-approve").checked().out
