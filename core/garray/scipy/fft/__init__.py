"""`scipy.fft`."""

from garray.scipy import _mirror
from garray.scipy.fft._cosine import *
from garray.scipy.fft._fourier import *

__getattr__, __dir__ = _mirror.of(__name__)
