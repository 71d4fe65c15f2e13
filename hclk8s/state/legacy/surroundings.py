"""What a migration may consult besides the earlier state: the folder's blocks, and a state of Terraform's elsewhere."""

from collections.abc import Callable
from functools import cached_property

from hclk8s.config.loader import load_configuration
from hclk8s.config.model import Configuration
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.backends.service import Service
from hclk8s.state.document.reading import read_document
from hclk8s.state.encryption.sealing import Sealing
from hclk8s.state.legacy.blocks import Blocks
from hclk8s.state.model import State
from hclk8s.state.places.settings import Access
from hclk8s.state.places.workdir import read_optional

#: It named a file that the earlier releases read in place of Terraform's backend.
STATE_VARIABLE = "HCLK8S_TERRAFORM_STATE"


class Surroundings:
    """Each thing is read once, since the variable may name a pipe. `access` is None for another folder's state."""

    def __init__(
        self,
        service: Service,
        workspace: str,
        sealing: Sealing,
        access: Access | None,
        terraforms: Callable[[], State] | None,
    ) -> None:
        self.service, self.sealing, self.place = service, sealing, service.place(workspace).description
        self._workspace, self._access, self._terraforms = workspace, access, terraforms
        self.notify = (access and access.get("notify")) or (lambda message: None)
        self.blocks = Blocks(self._configuration)

    def _configuration(self) -> Configuration | None:
        if (access := self._access) is None:
            return None
        options, environ = access.get("options", ()), access["environ"]
        return load_configuration(self.service.folder, options=options, environ=environ, workspace=self._workspace)

    @cached_property
    def elsewhere(self) -> State | DiagnosticError:
        """Terraform's state, where that is not at our place; or why its backend cannot be read."""
        if self._access and (name := self._access["environ"].get(STATE_VARIABLE)):
            if not (content := read_optional(self.service.folder / name)):
                detail = f"{STATE_VARIABLE} names {name}, which is missing or empty."
                raise error("Terraform's state cannot be read", detail)
            return read_document(self.sealing.open(content, name, may_be_plain=True), name)
        try:
            return self._terraforms() if self._terraforms else State()
        except DiagnosticError as failure:
            return failure
