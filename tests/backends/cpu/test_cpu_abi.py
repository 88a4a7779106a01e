"""The runtime is built without Python's and NumPy's headers, so what it declares in their place is checked here."""

import ctypes
import subprocess
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import garray as ga
from garray_cc import Compilers
from garray_cpu import _mathematics, _runtime
from garray_cpu._device import CpuDevice


def test_declarations_agree_with_the_real_headers(tmp_path):
    checks = " ".join(f"SAME_FUNCTION({name}, {place})" for place, name in enumerate(_runtime._PYTHON))
    folders = [sysconfig.get_path("include"), np.get_include(), Path(_runtime.__file__).with_name("c")]
    options = [f"-DFUNCTIONS={checks}", *(f"-I{folder}" for folder in folders), "-w", "-c", "-o", tmp_path / "abi.o"]
    done = subprocess.run(
        [*Compilers().commands[0], *options, Path(__file__).with_name("abi.c")], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_ufunc_whose_fields_are_not_as_declared_is_refused():
    (device := CpuDevice()).start()
    library = device._runtime_library()
    _runtime.Runtime(library, 1)
    assert _mathematics._from_numpy("exp", 64, library)[0]
    find = library.find_loop
    shifted = SimpleNamespace(find_loop=lambda _, *rest: find(ctypes.py_object(np.arctan2), *rest))
    with pytest.raises(ga.BackendUnavailableError, match=r"loops of numpy\.exp"):
        _mathematics._from_numpy("exp", 64, shifted)
