"""The C toolchain: finding a compiler, building a library with it, keeping that on disk, and loading it.

It imports nothing of garray's, so that the accelerator can use it without the engine. A module that takes milliseconds
to import is imported where it is needed, and a library that is in the cache needs none of them.
"""

from garray_cc._build import Build
from garray_cc._cache import DiskCache, cache_folder
from garray_cc._compiler import Compilers
from garray_cc._errors import CompilationError
from garray_cc._features import features
from garray_cc._loader import load

__all__ = ["Build", "Compilers", "features", "load", "DiskCache", "cache_folder", "CompilationError"]
