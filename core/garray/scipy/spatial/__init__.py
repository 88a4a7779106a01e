"""`scipy.spatial`."""

from garray.scipy import _mirror

__getattr__, __dir__ = _mirror.of(__name__)
