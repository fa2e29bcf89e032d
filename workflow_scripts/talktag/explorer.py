"""The way in for notebooks and scripts."""

from talktag.explore.explorer import Explorer, Subject

__all__ = ["Explorer", "Subject"]
