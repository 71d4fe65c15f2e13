"""Importing a few modules of the Kubernetes client without all the rest of it.

Its packages import each of their parts on sight, and with them pydantic, requests and oauthlib: a plan of 6 objects
then takes 0.60 s of processor time in place of 0.38 s. `importlib.util.LazyLoader` is no help, as importing a submodule
is enough to set that off.
"""

import sys
from importlib.util import find_spec, module_from_spec

_EAGER_PACKAGES = ("kubernetes", "kubernetes.config", "kubernetes.utils")


def defer_client_packages() -> None:
    for name in _EAGER_PACKAGES:
        if name not in sys.modules:
            _defer(name)


def _defer(name: str) -> None:
    """The package's `__init__` runs when one of its own names is first asked for, so its other users see no change."""
    spec = find_spec(name)
    assert spec
    package = module_from_spec(spec)

    def finish_import(attribute: str) -> object:
        assert spec.loader
        del vars(package)["__getattr__"]
        spec.loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = finish_import
    sys.modules[name] = package
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, package)
