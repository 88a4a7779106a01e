"""A user's kernel as plain data: typed statements, with branches and loops, run at every index of a space.

It reaches a device as the routine `procedure`. Like a `Kernel`, it holds no size, stride, offset or scalar value.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, slots=True)
class Statement:
    """One step. `target` and `args` are variables, by number; `value` is a number known beforehand.

    | `op` | effect |
    | --- | --- |
    | one of `SCALAR_OPS` | `target = op(*args)`, as in `Apply` |
    | `constant` | `target = value`, as in `Constant` |
    | `scalar` | `target` = the launch's scalar number `value` |
    | `index` | `target` = this work's index along axis `value` of the space, as int64 |
    | `size` | `target` = the length of axis `value` of `array`, as int64 |
    | `copy` | `target = args[0]` |
    | `load` | `target = array[*args]` |
    | `store` | `array[*args[1:]] = args[0]` |
    | `atomic_add` | `array[*args[1:]] += args[0]`, losing no other index's addition |
    | `if` | `body` if `args[0]`, else `otherwise` |
    | `loop` | `body`, again and again |
    | `break`, `continue`, `return` | as in C |
    | `fault` | write the int32 scalar number `value` to the fault flag, and return |

    Subscripts are int64, one for each axis, and count from the end if negative. An access with one out of range
    touches no memory, and is a `fault` with its own `value`.

    Only a `copy` sets a variable again. Any other target is used only after its statement, and within the same block.
    """

    op: str
    target: int = -1
    args: tuple[int, ...] = ()
    value: Any = None
    array: int = -1
    body: tuple[Statement, ...] = ()
    otherwise: tuple[Statement, ...] = ()
    line: int = field(default=0, compare=False)
    """The line of the user's file that it comes from."""


@dataclass(frozen=True, slots=True)
class Procedure:
    """What the routine `procedure` runs. Its options are this and the shape of the space, which has an axis or more.

    The arrays are the routine's outputs and then its inputs. Unlike other routines', they have any strides, may be
    empty, and may share buffers; and outputs keep what is not overwritten. After their buffers comes the fault flag's.
    Indices may run in any order, or all at once.
    """

    variables: tuple[np.dtype[Any], ...]
    scalars: tuple[np.dtype[Any], ...]
    body: tuple[Statement, ...]
    buffers: tuple[int, ...] = ()
    """For each array, the number of the first that has the same buffer."""
