"""`scipy.sparse`."""

from garray.scipy import _mirror
from garray.scipy.sparse._building import *
from garray.scipy.sparse._classes import *

__getattr__, __dir__ = _mirror.of(__name__)
