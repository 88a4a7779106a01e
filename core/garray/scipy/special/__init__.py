"""`scipy.special`."""

from garray.scipy import _mirror
from garray.scipy.special._bessel import *
from garray.scipy.special._error import *
from garray.scipy.special._gamma import *
from garray.scipy.special._incomplete import *
from garray.scipy.special._logarithms import *

__getattr__, __dir__ = _mirror.of(__name__)
