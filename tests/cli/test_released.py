"""What a release offered is still there. An entry leaves `released.json` only with a step in the changelog."""

import json
from pathlib import Path

import click
import pytest

import hclk8s
from hclk8s.cli.main import program

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())


@pytest.mark.parametrize("words", RELEASED["commands"])
def test_a_released_command_keeps_its_flags(words):
    command = program
    for name in words.split()[1:]:
        command = command.get_command(click.Context(command), name)
    flags = {spelling for each in command.params if isinstance(each, click.Option) for spelling in each.opts}
    assert set(RELEASED["commands"][words].split()) <= flags


@pytest.mark.parametrize("name", RELEASED["python"])
def test_a_released_python_name_is_still_offered(name):
    assert name in hclk8s.__all__
    assert getattr(hclk8s, name)
