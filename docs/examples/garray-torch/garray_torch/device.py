"""Buffers are tensors of bytes. What PyTorch lacks, or defines otherwise than NumPy, is declined and so composed."""

import numpy as np
import torch

from garray.backend import DTYPES, ArrayDevice, DeviceInfo

TYPES = {dtype: getattr(torch, dtype.name) for dtype in DTYPES}
SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}
RENAMED = {"equal": torch.eq, "invert": torch.bitwise_not, "power": torch.pow, "rint": torch.round}
RENAMED |= {"left_shift": torch.bitwise_left_shift, "right_shift": torch.bitwise_right_shift}
OURS = {
    "b": "equal not_equal bitwise_and bitwise_or bitwise_xor invert",
    "i": "add subtract multiply negative floor_divide minimum maximum equal less less_equal bitwise_and bitwise_or"
    " bitwise_xor invert left_shift right_shift",
    "f": "add subtract multiply negative divide fmod power sqrt absolute minimum maximum floor ceil trunc rint copysign"
    " nextafter equal less less_equal isnan signbit exp exp2 expm1 log log2 log10 log1p sin cos tan tanh arcsin"
    " arccos arctan arctan2 arcsinh arccosh arctanh hypot erf erfc lgamma",
    "c": "sqrt exp log sinh cosh tanh arcsinh arccosh arctanh",
}


def movable(x):
    """PyTorch can neither select nor index its wider unsigned integers, but their bits are all that matter."""
    return x.view(SIGNED.get(x.dtype, x.dtype))


def to_odd(x):
    """PyTorch makes a float16 by way of float32. With the lost bits folded into the last, it rounds once."""
    bits, lost = x.view(torch.int64), 2**29 - 1
    return ((bits | (bits & lost) + lost) & ~lost).view(torch.float64)


class TorchDevice(ArrayDevice):
    info = DeviceInfo(name="PyTorch on the CPU", driver=torch.__version__, max_allocation=2**31, max_row_length=2**15)
    xp = torch

    def allocate(self, nbytes):
        try:
            return torch.empty(nbytes, dtype=torch.uint8)
        except RuntimeError as error:
            raise MemoryError(str(error)) from error

    def upload(self, buffer, host):
        buffer.numpy()[: host.size] = host

    def download(self, buffer, start, host):
        host[:] = buffer.numpy()[start : start + host.size]

    def synchronize(self):
        """On the CPU, work is done when its call returns."""

    def view(self, buffer, dtype):
        return buffer.view(TYPES[dtype])

    def constant(self, value):
        return torch.from_numpy(value)

    def take(self, array, places):
        return movable(array)[places].view(array.dtype)

    def put(self, array, places, values):
        movable(array)[places] = movable(values)

    def has_op(self, op, dtype):
        return op in OURS.get(dtype.kind, "").split()

    def apply(self, op, dtype, *args):
        x = args[0]
        if op == "cast":
            x = x.real if x.is_complex() and dtype.kind not in "bc" else x
            return (to_odd(x) if dtype == np.float16 and x.dtype == torch.float64 else x).to(TYPES[dtype])
        if op == "sqrt" and dtype.kind == "f":  # the real one is not correctly rounded
            return torch.where(x > 0, (x + 0j).sqrt().real, x.sqrt())
        if op == "fmod":  # its vector code gives NaN where the quotient overflows, and a stride avoids that code
            return torch.fmod(*torch.stack(torch.broadcast_tensors(*args), -1).unbind(-1))
        if op == "where":
            return torch.where(x, *map(movable, args[1:])).view(TYPES[dtype])
        if op == "floor_divide":  # PyTorch raises for 0, and the processor traps on the lowest number over -1
            y = args[1]
            return torch.where((y == 0) | (y == -1), x * y, x // torch.where((y == 0) | (y == -1), 1, y))
        return (RENAMED.get(op) or getattr(torch, op))(*args)
