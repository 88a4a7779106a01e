"""`scipy.sparse.linalg`."""

from garray.scipy import _mirror
from garray.scipy.sparse.linalg._operators import *
from garray.scipy.sparse.linalg._solvers import *

__getattr__, __dir__ = _mirror.of(__name__)
