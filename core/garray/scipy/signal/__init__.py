"""`scipy.signal`."""

from garray.scipy import _mirror
from garray.scipy.signal._convolution import *
from garray.scipy.signal._recursion import *
from garray.scipy.signal._spectra import *

__getattr__, __dir__ = _mirror.of(__name__)
