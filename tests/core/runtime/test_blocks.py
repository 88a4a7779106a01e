"""`with ga.device(...)` where a new thread starts with a copy of its parent's context, as on free-threaded 3.14."""

import asyncio
import contextvars
import sys
import threading
from types import SimpleNamespace
from unittest import mock

import pytest

import garray as ga
from garray._runtime import devices
from garray._runtime.blocks import block_variable
from garray_numpy._device import NumpyDevice


@pytest.fixture
def other(monkeypatch):
    with mock.patch.object(sys, "flags", SimpleNamespace(thread_inherit_context=1)):
        variable = block_variable("garray_device", ())
    monkeypatch.setattr(devices, "_entered", variable)
    return ga.Device("other", NumpyDevice())


def test_device_does_not_leak_into_a_new_thread(other):
    default, seen = ga.device(), []

    def look():
        seen.append(ga.device())
        with other:
            seen.append(ga.device())
        seen.append(ga.device())

    with other:
        thread = threading.Thread(target=contextvars.copy_context().run, args=(look,))
        thread.start()
        thread.join()
        assert ga.device() == other
    assert seen == [default, other, default]


def test_task_still_gets_the_device(other):
    async def look():
        return ga.device()

    with other:
        assert asyncio.run(look()) == other
