"""Turn what people tagged, voted and judged into a tagger for their images. docs/notebooks.md shows how."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from talktag.errors import InputError
    from talktag.explore.explorer import Explorer
    from talktag.tagging.tagger import Tagger
    from talktag.training.notebook import train

__all__ = ["Explorer", "InputError", "Tagger", "train"]
_HOMES = dict(zip(__all__, ("explore.explorer", "errors", "tagging.tagger", "training.notebook"), strict=True))


def __getattr__(name: str) -> object:
    """On first use, as torch takes seconds to load."""
    if name not in _HOMES:
        raise AttributeError(f"module 'talktag' has no attribute {name!r}")
    return getattr(import_module(f"talktag.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
