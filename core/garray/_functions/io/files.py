"""NumPy's file formats, read and written by NumPy. The options are those of its functions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from garray._array.array import garray
from garray._array.coercion import asarray, asnumpy
from garray._array.dtypes import as_dtype
from garray._runtime.devices import device

__all__ = ["save", "savez", "savez_compressed", "load", "savetxt", "loadtxt", "genfromtxt", "fromfile", "fromstring"]


def _loaded(host: Any) -> Any:
    """Numbers go to the device. Strings, records and objects stay as NumPy gives them."""
    return asarray(host) if isinstance(host, np.ndarray) and host.dtype.kind in "biufc" else host


def _saved(x: Any) -> Any:
    return asnumpy(x) if isinstance(x, garray) else x


class Archive(Mapping[str, Any]):
    """An open `.npz` file. Each array is uploaded when it is asked for."""

    def __init__(self, file: np.lib.npyio.NpzFile[Any]) -> None:
        self._file, self._device, self.files = file, device(), file.files

    def __getitem__(self, name: str) -> Any:
        with self._device:
            return _loaded(self._file[name])

    def __contains__(self, name: object) -> bool:
        return name in self._file

    def __iter__(self) -> Iterator[str]:
        return iter(self._file)

    def __len__(self) -> int:
        return len(self._file)

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Archive:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def save(file: Any, arr: Any, allow_pickle: bool = True) -> None:
    """Write an array to a `.npy` file."""
    np.save(file, _saved(arr), allow_pickle)


def savez(file: Any, *args: Any, allow_pickle: bool = True, **kwds: Any) -> None:
    """Write arrays to a `.npz` file."""
    np.savez(file, *map(_saved, args), allow_pickle=allow_pickle, **{name: _saved(x) for name, x in kwds.items()})


def savez_compressed(file: Any, *args: Any, allow_pickle: bool = True, **kwds: Any) -> None:
    """Write arrays to a compressed `.npz` file."""
    named = {name: _saved(x) for name, x in kwds.items()}
    np.savez_compressed(file, *map(_saved, args), allow_pickle=allow_pickle, **named)


def load(file: Any, mmap_mode: Any = None, allow_pickle: bool = False, **options: Any) -> Any:
    """Read a `.npy` file into an array, or open a `.npz` file as a mapping of arrays."""
    if mmap_mode not in (None, "r", "c"):
        raise ValueError(f"mmap_mode={mmap_mode!r} cannot be honoured: writes on a device would not reach the file")
    host = np.load(file, mmap_mode, allow_pickle, **options)
    return Archive(host) if isinstance(host, np.lib.npyio.NpzFile) else _loaded(host)


def savetxt(fname: Any, X: Any, *args: Any, **options: Any) -> None:
    """Write an array to a text file."""
    np.savetxt(fname, _saved(X), *args, **options)


def loadtxt(fname: Any, dtype: DTypeLike | None = None, *args: Any, **options: Any) -> Any:
    """Read an array from a text file; by default, of the default float."""
    return _loaded(np.loadtxt(fname, as_dtype(None) if dtype is None else dtype, *args, **options))


def genfromtxt(fname: Any, *args: Any, **options: Any) -> Any:
    """Read an array from a text file that may have gaps; by default, of the default float."""
    if options.get("usemask"):
        raise TypeError("garray has no masked arrays. Use filling_values= instead of usemask=.")
    return _loaded(np.genfromtxt(fname, *args, **(options if args else {"dtype": as_dtype(None), **options})))


def fromfile(file: Any, dtype: DTypeLike = float, count: int = -1, sep: str = "", offset: int = 0) -> Any:
    """Read an array from raw bytes, as `tofile` writes them."""
    return _loaded(np.fromfile(file, dtype, count, sep, offset))


def fromstring(string: str | bytes, dtype: DTypeLike | None = None, count: int = -1, *, sep: str) -> garray:
    """Read a vector from text; by default, of the default float."""
    return asarray(np.fromstring(string, as_dtype(dtype), count, sep=sep))
