"""What is imported on first use: submodules, and PyTorch, which some computers cannot have."""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from companion._errors import Unavailable


def require_torch(needed_by: str) -> None:
    """Raise if PyTorch is missing. Call it before anything is downloaded."""
    with suppress(ImportError):
        if find_spec("torch"):
            return
    raise Unavailable(
        f"{needed_by} needs PyTorch, which is not installed. Run `pip install torch`. There is no "
        "build for Intel Macs or macOS 13: there, use Binder or Colab for this part. "
        "Recorded answers and hosted models need no PyTorch."
    )


def submodules(package: str, *names: str) -> Callable[[str], Any]:
    """A `__getattr__` for a package, so that `package.name` works without being imported first."""

    def find(name: str) -> Any:
        if name in names:
            return import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
