"""`scipy.spatial.distance`."""

from garray.scipy import _mirror
from garray.scipy.spatial.distance._metrics import *

__getattr__, __dir__ = _mirror.of(__name__)
