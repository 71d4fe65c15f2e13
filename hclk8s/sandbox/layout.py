"""What a sandbox keeps in its folder."""

from pathlib import Path

from msgspec import Struct


class Layout(Struct, frozen=True):
    folder: Path

    @property
    def marker(self) -> Path:
        """Written first and removed last: without it, the folder is someone else's and is never emptied."""
        return self.folder / ".hclk8s-sandbox"

    @property
    def ports(self) -> Path:
        return self.folder / "ports.json"

    @property
    def kubeconfig(self) -> Path:
        return self.folder / "kubeconfig"

    @property
    def failing_images(self) -> Path:
        return self.folder / "failing-images.json"

    @property
    def node_ready(self) -> Path:
        """Made by the node once it is at work. Its Node object is no such sign, for it outlives the process."""
        return self.folder / "node.ready"

    @property
    def egress(self) -> Path:
        return self.folder / "egress.json"

    @property
    def audit_policy(self) -> Path:
        return self.folder / "audit-policy.json"

    @property
    def credentials(self) -> Path:
        return self.folder / "credentials"

    @property
    def data(self) -> Path:
        return self.folder / "etcd"

    @property
    def state(self) -> Path:
        return self.folder / "state"

    def log(self, component: str) -> Path:
        return self.folder / f"{component}.log"
