"""Saving and opening model files."""

from fewatoms.model.storage._archive import FORMAT_VERSION, load, save

__all__ = ["FORMAT_VERSION", "load", "save"]
