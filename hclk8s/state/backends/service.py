"""A backend: the places of one configuration's workspaces."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from hclk8s.base.redaction import Redactor, Secrecy
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error
from hclk8s.hcl.trees import texts_in
from hclk8s.state.backends.place import Place

T = TypeVar("T")
U = TypeVar("U")
CONNECT_SECONDS, READ_SECONDS, ATTEMPTS = 10, 20, 3
PARALLEL_REQUESTS = 16
#: Arguments whose names have one of these are kept out of messages.
_SECRET_WORDS = ("token", "secret", "password", "access_key", "customer_", "encryption_key", "credentials", "_pem")


class Refused(Exception):
    """The service cannot do what was asked. The message is a cause that users may see."""


class RequestFailed(DiagnosticError):
    """The backend is set up, and a request to it has failed."""


class Service(ABC):
    """Methods raise whatever the vendor's SDK does, so call them inside `failing_to`. Any thread may call them."""

    type: str
    #: Tells one backend from another, and holds no secret. Folders remember it, so its wording must stay.
    description: str
    has_default_workspace = True

    def __init__(self, arguments: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> None:
        """`arguments` include those that variables gave. This makes no request."""
        self.arguments, self.folder, self.environ = arguments, folder, environ
        self._redactor = Redactor()

    def teach(self, redactor: Redactor) -> None:
        """Tell the run's redactor the credentials among the arguments."""
        self._redactor = redactor
        credentials = [each for name, each in self.arguments.items() if any(word in name for word in _SECRET_WORDS)]
        redactor.learn(texts_in(credentials), Secrecy.DERIVED)

    @abstractmethod
    def place(self, workspace: str) -> Place:
        """It makes no request, and raises if the backend cannot have such a workspace."""

    @abstractmethod
    def workspaces(self) -> list[str]:
        """Those that Terraform would list. `default` may be left out."""

    def close(self) -> None:  # noqa: B027
        """Close connections. A later request opens them again."""

    def required(self, *names: str) -> list[str]:
        if missing := [name for name in names if not self.arguments.get(name)]:
            raise error(
                f"The {self.type} backend needs {' and '.join(missing)}",
                f'Set that in the block, or run "hclk8s init -backend-config={missing[0]}=VALUE".',
            )
        return [self.arguments[name] for name in names]

    def path_or_text(self, name: str) -> str:
        """For an argument that may be the content itself or a file that has it."""
        text = self.arguments[name]
        with suppress(OSError):
            return (self.folder / Path(text).expanduser()).read_text("utf-8-sig")
        return str(text)

    @contextmanager
    def failing_to(self, action: str) -> Iterator[None]:
        try:
            yield
        except DiagnosticError:
            raise
        except ModuleNotFoundError:
            extra = self.type.removesuffix("rm")
            detail = f"Its library is an extra. Install it with:\n  pip install 'hclk8s[{extra}]'"
            raise error(f"The {self.type} backend is not installed", detail) from None
        except Exception as failure:  # The SDKs, and the libraries under them, share no base class.
            detail = f'Backend "{self.type}", {self.description}: {self._cause(failure)}.'
            raise RequestFailed(Diagnostic(f"Cannot {action} the state", detail)) from None

    def _cause(self, failure: Exception) -> str:
        from hclk8s.config.fetching.web import without_secrets

        # What is left of a secret after the cut could not be recognised.
        text = self._redactor.scrub(str(failure))
        lines = (line.strip() for line in without_secrets(text).splitlines())
        return " ".join(filter(None, lines))[:600].rstrip(".") or type(failure).__name__


def in_parallel(work: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
        return list(pool.map(work, items))


def side_by_side(first: Callable[[], T], second: Callable[[], U]) -> tuple[T, U]:
    """Both have ended when this returns or raises."""
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(second)
        return first(), other.result()
