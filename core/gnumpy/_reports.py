"""Reports on the device and its memory. gnumpy's arrays exist once they are made, so these start pending work."""

from __future__ import annotations

import gc
import math

import garray as ga
from gnumpy._boards import current_device, float_type
from gnumpy._settings import assigned

__all__ = ["status", "free_reuse_cache", "memory_in_use", "memory_available", "memory_allocators"]


def status() -> None:
    """Print which device is in use, and what it has done."""
    device = current_device()
    print(f"gnumpy is running on {device}, in {float_type(device)}.\n{ga.status()}")


def free_reuse_cache(completely: bool = True) -> None:
    """Give cached memory back to the driver. With `completely`, collect Python's garbage first."""
    if completely:
        gc.collect()
    ga.free_cache()


def memory_in_use(in_megabytes: bool = False) -> int:
    """The device memory that arrays hold, in bytes."""
    ga.flush()
    return ga.stats().bytes_in_use // (2**20 if in_megabytes else 1)


def memory_available(free_reuse_cache_first: bool = False) -> float:
    """The bytes that can still be allocated; infinity where nothing bounds them, as in simulation."""
    ga.flush()
    if free_reuse_cache_first:
        free_reuse_cache()
    free = current_device().free_memory()
    return math.inf if free is None else free


def memory_allocators(minimum_n_bytes: int = 1) -> None:
    """Print the lines whose live arrays come to at least so many bytes, largest first. Runs nothing."""
    if not assigned.get("track_memory_usage"):
        print("Memory is not being tracked. Set gnumpy.track_memory_usage = True before the arrays are made.")
        return
    for holder in ga.memory_holders():
        if holder.nbytes >= minimum_n_bytes:
            print(f"{holder.nbytes:>15,} bytes in {holder.arrays:,} arrays made at {holder.line}")
