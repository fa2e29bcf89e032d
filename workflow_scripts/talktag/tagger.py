"""The way in for notebooks and scripts."""

from talktag.tagging.tagger import Tagger

__all__ = ["Tagger"]
