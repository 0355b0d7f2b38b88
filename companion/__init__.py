"""Two views of language models: what people expect of them, and what they do."""

from typing import TYPE_CHECKING, Any

from companion import _lazy, _threads
from companion._chapters import copy_chapters, keep_stills
from companion._errors import InputError, Unavailable

if TYPE_CHECKING:
    from companion.tables import read_table

__version__ = "0.1.0"
__all__ = ["InputError", "Unavailable", "copy_chapters", "keep_stills", "read_table"]

_threads.share_the_processor()
_part = _lazy.submodules(
    __name__,
    *("audit", "labs", "generalization", "brittleness", "worlds", "hie"),
    *("models", "datasets", "items", "embed", "tables", "stats", "display", "diagrams"),
)


def __getattr__(name: str) -> Any:
    """Import each part on first use, so that `import companion` is instant."""
    return _part("tables").read_table if name == "read_table" else _part(name)
