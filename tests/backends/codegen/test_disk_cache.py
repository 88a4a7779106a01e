"""Whatever is wrong with the folder of compiled kernels costs at most a compilation."""

import dataclasses
import errno
import os
import stat
import subprocess
import sys
from unittest import mock

import pytest

from garray.backend import DeviceInfo
from garray_cc._cache import _WRITES_BETWEEN_SWEEPS, DiskCache
from garray_codegen import CompiledDevice, _device


@pytest.fixture
def cache(tmp_path):
    return DiskCache(tmp_path / "kernels")


def test_entries_come_back_and_only_their_owner_can_reach_them(cache):
    assert cache.get("key") is None
    cache.put("key", b"binary")
    assert (DiskCache(cache.folder).get("key"), cache.get("other")) == (b"binary", None)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (cache.folder, *cache.folder.iterdir())] == [0o700, 0o600]


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:10], lambda b: b[:-1], lambda b: b[:-1] + b"?"])
def test_damaged_entry_is_a_miss_and_is_replaced(cache, damage):
    cache.put("key", b"binary")
    (path,) = cache.folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert cache.get("key") is None
    cache.put("key", b"binary")
    assert cache.get("key") == b"binary"


def test_entry_under_another_name_is_a_miss(cache):
    cache.put("key", b"binary")
    os.rename(cache._path("key"), cache._path("other"))
    assert cache.get("other") is None


def test_folder_that_others_can_write_is_not_used(cache):
    cache.put("key", b"binary")
    cache.folder.chmod(0o777)
    cache.put("other", b"binary")
    assert (cache.get("key"), len(list(cache.folder.iterdir()))) == (None, 1)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS, errno.EACCES])
@pytest.mark.parametrize("call", ["os.open", "os.replace", "os.utime"])
def test_full_or_read_only_folder_keeps_what_it_had(cache, call, code):
    cache.put("key", b"binary")
    with mock.patch(call, side_effect=OSError(code, os.strerror(code))):
        cache.put("key", b"binary")
        assert cache.get("key") == b"binary"
    assert len(list(cache.folder.iterdir())) == 1


def test_file_in_place_of_the_folder_is_left_alone(cache):
    cache.folder.write_text("mine")
    cache.put("key", b"binary")
    assert (cache.get("key"), cache.folder.read_text()) == (None, "mine")


def test_size_is_bounded_and_the_least_recently_used_go(tmp_path):
    cache, entry = DiskCache(tmp_path / "kernels", max_bytes=50_000), 1000
    cache.put("favourite", b"binary")
    for n in range(4 * _WRITES_BETWEEN_SWEEPS):
        assert cache.get("favourite")
        cache.put(str(n), bytes(entry - 32))
        os.utime(cache._path(str(n)), (n, n))
        assert len(os.listdir(cache.folder)) <= cache.max_bytes // entry + _WRITES_BETWEEN_SWEEPS
    assert sum(path.stat().st_size for path in cache.folder.iterdir()) <= cache.max_bytes
    assert (cache.get("0"), bool(cache.get(str(n)))) == (None, True)


def test_many_processes_at_once_never_read_a_torn_entry(cache):
    source = """
import pathlib, sys
from garray_cc._cache import _WRITES_BETWEEN_SWEEPS, DiskCache
cache, hits = DiskCache(pathlib.Path(sys.argv[1]), max_bytes=300_000), 0
for n in range(100):
    key, binary = str(n % 7), bytes([n % 7]) * 50_000
    cache.put(key, binary)
    assert (found := cache.get(key)) in (None, binary)
    hits += found is not None
assert hits
"""
    writers = [subprocess.Popen([sys.executable, "-c", source, cache.folder]) for _ in range(4)]
    assert [writer.wait(120) for writer in writers] == [0] * 4


class Counting(CompiledDevice):
    allocate = upload = download = synchronize = launcher = None

    def __init__(self, cache, name="card", driver="1", compiler="-O"):
        self._disk, self.info, self.compiler = cache, DeviceInfo(name=name, driver=driver), compiler

    def compile(self, source):
        return source.encode()

    def load(self, binary):
        return binary


def test_key_holds_the_source_the_options_the_device_and_the_driver(cache, monkeypatch):
    def compilations(source="source", **facts):
        device = Counting(cache, **facts)
        assert device._loaded(source) == source.encode()
        return device.compilations

    assert [compilations(), compilations()] == [1, 0]
    assert [compilations(**{fact: "other"}) for fact in ("source", "name", "driver", "compiler")] == [1] * 4
    usual = _device.settings()
    monkeypatch.setattr(_device, "settings", lambda: dataclasses.replace(usual, fast_math=not usual.fast_math))
    assert compilations() == 1


def test_binary_that_the_driver_refuses_is_compiled_again(cache):
    Counting(cache)._loaded("source")
    device = Counting(cache)
    device.load = mock.Mock(side_effect=[RuntimeError("invalid binary"), "handle"])
    assert (device._loaded("source"), device.compilations) == ("handle", 1)
