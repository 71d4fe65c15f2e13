"""`-backup` and `-state-out`."""

from pathlib import Path

from hclk8s.base.files import replace_file
from hclk8s.hcl.diagnostics import error
from hclk8s.operations.project import Project
from hclk8s.state.places.settings import sealing_of
from hclk8s.state.places.transfer import pull_state
from hclk8s.state.places.workdir import read_optional
from hclk8s.state.format.current import FORMAT


def copy_state(project: Project, path: Path) -> None:
    """Write the state to a file, sealed as it is in its backend. Only an earlier copy is ever replaced."""
    if (there := read_optional(path)) and FORMAT.encode() not in there[:100]:
        raise error("Cannot copy the state", f"{path} exists and is not a state of hclk8s. Choose another name.")
    if content := pull_state(project.store):
        try:
            replace_file(path, sealing_of(project.configuration, project.access).seal(content))
        except OSError as failure:
            raise error("Cannot copy the state", f"{path}: {failure.strerror}.") from None
