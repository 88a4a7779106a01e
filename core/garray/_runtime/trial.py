"""Find out whether a device really works, by building and running a tiny kernel on it."""

from __future__ import annotations

import os
import random
import subprocess
import sys

import numpy as np

from garray._runtime.devices import device
from garray.backend import (
    Apply,
    BackendUnavailableError,
    CompilationError,
    Constant,
    Fold,
    Geometry,
    Kernel,
    Load,
    Operand,
    Store,
)

_SECONDS = 120
_MARK = "garray's trial: "
_ADVICE = "Update or reinstall its driver, or choose another device."


def fault_of(name: str) -> str | None:
    """Why the device does not work, with the cure; None if it does.

    The trial has a process of its own, since a broken driver may abort or hang.
    """
    command = [sys.executable, "-c", f"from {__name__} import _report; _report({name!r})"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"}
    try:
        done = subprocess.run(
            command, env=environment, capture_output=True, text=True, errors="replace", timeout=_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        return f"a tiny kernel did not finish in {_SECONDS} s. {_ADVICE}"
    _, mark, verdict = done.stdout.partition(_MARK)
    if not mark:
        last_words = " ".join(done.stderr.strip().splitlines()[-3:])
        return f"a tiny kernel ended its process with status {done.returncode}: {last_words} {_ADVICE}"
    return verdict.partition("\n")[0] or None


def _report(name: str) -> None:
    try:
        verdict = "" if _adds_up(name) else f"a tiny kernel gave a wrong result. {_ADVICE}"
    except BackendUnavailableError as error:
        verdict = str(error)
    except CompilationError as error:
        cause = str(error).partition("\n\n")[0]  # the source follows
        verdict = f"a tiny kernel did not compile: {cause}"
    except Exception as error:
        verdict = f"a tiny kernel failed with {type(error).__name__}: {error} {_ADVICE}"
    print(_MARK + " ".join(verdict.split()), flush=True)


def _adds_up(name: str) -> bool:
    backend = device(name)._implementation
    backend.start()
    given, found = np.arange(4, dtype=np.float32), np.empty(1, np.float32)
    dtype, term = given.dtype, random.randrange(2**21)  # so that no cache holds the kernel, and the sum is exact
    # The bits of a sum of floats depend on its code, so not even a device with tiered compilation interprets this.
    nodes = (Load(dtype, 1), Constant(dtype, term), Apply(dtype, "add", (0, 1)), Fold(dtype, "sum", (2,)))
    kernel = Kernel((Operand(0, dtype), Operand(1, dtype)), nodes, (Store(0, (3,)),))
    job = backend.prepare(kernel, Geometry((1, 4), ((0, 0), (0, 1)), reduced=1), False)
    buffers = [backend.allocate(-(-nbytes // 16) * 16) for nbytes in (found.nbytes, given.nbytes, *job.scratch)]
    backend.upload(buffers[1], given.view(np.uint8))
    job.load()(buffers, (0, 0), (), job.numbers)
    backend.download(buffers[0], 0, found.view(np.uint8))
    return bool(found[0] == (given + term).sum())
