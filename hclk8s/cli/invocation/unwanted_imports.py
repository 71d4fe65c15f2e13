"""Keeping a library from importing others that it could work with, and that the program never hands it.

deepdiff tries each of these on sight. pydantic alone, which the Kubernetes client installs, takes three times as long
to import as the rest of deepdiff. Only the command line does this: in a caller's process, deepdiff is not ours alone.
"""

import sys

_EXTRAS_OF_DEEPDIFF = frozenset({"pydantic", "numpy", "pandas", "polars"})


class _Refusal:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in _EXTRAS_OF_DEEPDIFF and _is_running("deepdiff"):
            raise ModuleNotFoundError(name=name)


def _is_running(package: str) -> bool:
    from traceback import walk_stack

    return any(frame.f_globals.get("__package__") == package for frame, _ in walk_stack(None))


def refuse_unwanted_imports() -> None:
    sys.meta_path.insert(0, _Refusal())
