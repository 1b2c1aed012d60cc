"""Foveate: tracks markers in biplane X-ray video, and outlines organs in CT and MR.

The public names are listed in `__init__.pyi`, and each is loaded when it is first used.
"""

import lazy_loader

from foveate.home import provide_cache

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

provide_cache()
