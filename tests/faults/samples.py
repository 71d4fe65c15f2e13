"""Configurations and small steps that several of these tests share."""

import pytest

from hclk8s.engine.model.options import PlanOptions
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.operations.runs.plan_file import load_plan
from tests.support.blocks import metadata

IN_CLUSTER = 'terraform {\n backend "kubernetes" {\n secret_suffix = "app"\n namespace = "NS"\n }\n}\n'


def is_write(request):
    return request.is_write


def errors(applied):
    return "\n".join(map(str, applied.errors))


def recorded(folder):
    """The addresses that state has a record or an intent for."""
    with folder.project() as project:
        state = project.state()
    return {*state.records, *state.intents}


def save(folder, **options):
    with folder.project(variables=options.pop("variables", ())) as project:
        project.save_plan(project.plan(PlanOptions(**options)), folder.path / "saved.plan")


def apply_saved(folder, **keywords):
    plan = load_plan(folder.path / "saved.plan")
    with folder.project(saved=plan, **keywords) as project:
        applied = project.apply(plan)
    assert not applied.errors, errors(applied)


def refusal(action, *args, **keywords):
    with pytest.raises(DiagnosticError) as refused:
        action(*args, **keywords)
    return str(refused.value)


def block(type_name, label, body="", name=None):
    return f'resource "kubernetes_{type_name}_v1" "{label}" {{\n {metadata(name or label)}\n {body}\n}}\n'


def generated(label, data, lifecycle=""):
    return f"""
resource "kubernetes_config_map_v1" "{label}" {{
  metadata {{
    generate_name = "{label}-"
    namespace     = "NS"
  }}
  immutable = true
  data      = {data}
  lifecycle {{ {lifecycle} }}
}}
"""


def claim(name="data", storage_class="standard", extra=""):
    spec = f"""spec {{
    access_modes       = ["ReadWriteOnce"]
    storage_class_name = "{storage_class}"
    resources {{ requests = {{ storage = "1Gi" }} }}
  }}"""
    return block("persistent_volume_claim", "data", f"{spec}\n{extra}", name)


def job(image, extra=""):
    spec = f"""spec {{
    backoff_limit = 0
    template {{
      metadata {{}}
      spec {{
        restart_policy = "Never"
        container {{
          name  = "app"
          image = "{image}"
        }}
      }}
    }}
  }}"""
    return block("job", "migrate", f"{spec}\n{extra}")


def quota(hard):
    return block("resource_quota", "quota", f"spec {{ hard = {hard} }}")
