import pytest

from hclk8s.config.inputs import collect_inputs
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.values import sensitive
from tests.config.folders import load

SECRET = 'variable "s" {\n type = map(number)\n sensitive = true\n}\n'


def test_the_last_value_given_wins(tmp_path):
    files = '-- terraform.tfvars --\nb = "file"\nc = "file"\n-- x.tfvars --\nc = "x"\nd = "x"\n'
    configuration = load(tmp_path, "".join(f'variable "{name}" {{}}\n' for name in "abcde") + files)
    options = [("var", "c=flag"), ("var-file", "x.tfvars"), ("var", "d=a=b")]
    inputs = collect_inputs(configuration, options, {"TF_VAR_a": "env", "TF_VAR_b": "env"}, lambda each: each.name)
    assert inputs.values == {"a": "env", "b": "file", "c": "x", "d": "a=b", "e": "e"}


@pytest.mark.parametrize(
    ("declaration", "text", "value"),
    [
        ("", "[1]", "[1]"),
        ("type = any", "[1]", [1]),
        ("type = number", "3", 3),
        ("type = list(string)", "[1]", ["1"]),
        ("sensitive = true", "${x}", sensitive("${x}")),
    ],
)
def test_text_is_read_by_the_declared_type(tmp_path, declaration, text, value):
    configuration = load(tmp_path, f'variable "v" {{ {declaration} }}')
    assert collect_inputs(configuration, [("var", f"v={text}")]).values == {"v": value}


def test_an_undeclared_variable_is_an_error_only_as_a_flag(tmp_path):
    configuration = load(tmp_path, 'variable "image" { default = 1 }\n-- terraform.tfvars --\nimgae = 2\n')
    (warning,) = collect_inputs(configuration, [], {"TF_VAR_other": "1"}).warnings
    assert 'Did you mean "image"' in warning.detail
    with pytest.raises(DiagnosticError, match="undeclared variable"):
        collect_inputs(configuration, [("var", "imgae=2")])


def test_all_missing_variables_are_reported(tmp_path):
    with pytest.raises(DiagnosticError, match=r"(?s)TF_VAR_a.*TF_VAR_b"):
        collect_inputs(load(tmp_path, 'variable "a" {}\nvariable "b" {}\n'))


@pytest.mark.parametrize(
    ("file", "flag"),
    [
        ('s = { hunter2 = "hunter2" }', None),
        ('s = "hunter2', None),
        ("s = hunter2", None),
        ("", "s=hunter2"),
        ("", "s={hunter2"),
        ("", 's={hunter2="x"}'),
        ("", "hunter2"),
    ],
)
def test_no_error_shows_a_sensitive_value(tmp_path, file, flag):
    configuration = load(tmp_path, f"{SECRET}-- terraform.tfvars --\n{file}\n")
    with pytest.raises(DiagnosticError) as raised:
        collect_inputs(configuration, [("var", flag)] if flag else [])
    assert "hunter2" not in str(raised.value)
    assert not any("hunter2" in each.span.source.text for each in raised.value.diagnostics if each.span)
