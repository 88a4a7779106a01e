"""What the namespace says about itself."""

import importlib.metadata

import numpy as np
import pytest

import garray as ga


def test_a_numpy_name_that_we_lack_shows_the_way_round():
    with pytest.raises(AttributeError, match=r"does not have NumPy's 'busday_count'.*garray\.asnumpy"):
        _ = ga.busday_count


def test_a_name_that_numpy_lacks_too_is_a_plain_error():
    with pytest.raises(AttributeError, match=r"^module 'garray' has no attribute 'zeroes'$"):
        _ = ga.zeroes


def test_star_import_brings_every_public_name():
    public = {name for name in dir(ga) if not name.startswith("_")}
    assert set(ga.__all__) == public - {"backend", "dask", "testing"}
    assert {"zeros", "float32", "garray", "random", "lib"} <= public


def test_version():
    assert ga.__version__ == importlib.metadata.version("garray")


def test_array_api_entry(simulation):
    x = ga.zeros(1)
    assert x.__array_namespace__() is x.__array_namespace__(api_version="2025.12") is ga
    with pytest.raises(ValueError, match="not supported"):
        x.__array_namespace__(api_version="1999.12")


def test_inspection_tells_what_arrays_do(simulation):
    info = ga.__array_namespace_info__()
    assert info.default_device() == ga.zeros(1).device
    assert info.default_dtypes()["real floating"] == ga.zeros(1).dtype
    assert info.default_dtypes()["complex floating"] == ga.asarray(1j).dtype
    assert info.dtypes(kind="real floating") == {"float32": np.float32, "float64": np.float64}
    assert ga.zeros((1,) * info.capabilities()["max dimensions"]).ndim == 64


def test_assigning_a_shape_reshapes_in_place_or_refuses(simulation):
    x = ga.arange(6) + 1
    x.shape = (2, -1)
    assert x.tolist() == [[1, 2, 3], [4, 5, 6]]
    with pytest.raises(AttributeError, match="in-place"):
        x.T.shape = 6
