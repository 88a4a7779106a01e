"""`scipy.ndimage`."""

from garray.scipy import _mirror
from garray.scipy.ndimage._binary import *
from garray.scipy.ndimage._grey import *
from garray.scipy.ndimage._interpolation import *
from garray.scipy.ndimage._label import *
from garray.scipy.ndimage._linear import *
from garray.scipy.ndimage._measurements import *
from garray.scipy.ndimage._order import *

__getattr__, __dir__ = _mirror.of(__name__)
