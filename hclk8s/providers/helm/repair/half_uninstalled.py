"""A release that is wanted again after its uninstall has failed. Helm can neither upgrade nor install over it."""

from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.providers.helm.installed.drift import Installation


def reason_to_reinstall(installation: Installation | None) -> Reason | None:
    """The gate still refuses the replacement if what is left holds data."""
    history = installation.history if installation else None
    is_half_gone = history and history.statuses.get(history.latest) == "uninstalling"
    return Reason(Why.FAILED) if is_half_gone else None
