"""`scipy.linalg`."""

from garray.scipy import _mirror
from garray.scipy.linalg._exponential import *
from garray.scipy.linalg._factors import *

__getattr__, __dir__ = _mirror.of(__name__)
