"""SciPy's names. Some run on the device and fuse; all the others run SciPy's own code, through the host."""

from garray.scipy import _mirror

_mirror.install()
__getattr__, __dir__ = _mirror.of(__name__)
