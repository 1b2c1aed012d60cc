"""Foveate: tracks markers in biplane X-ray video, and outlines organs in CT and MR."""

from foveate.home import provide_cache

__version__ = "0.2.0"

provide_cache()
