"""How a plugin announces backends and commands: pluggy hooks, found through the `garray` entry-point group."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

    from garray.backend._device import Device

API_VERSION = 2
"""The version of this contract. It rises only when a backend written for the last one would break."""

hookspec = pluggy.HookspecMarker("garray")
hookimpl = pluggy.HookimplMarker("garray")


@dataclass(frozen=True, kw_only=True)
class Backend:
    """A family of devices. Making one must import no driver; `devices` does that."""

    name: str
    """What users put in `GARRAY_BACKEND`."""
    api_version: int
    """The `API_VERSION` that the backend was written for, as a literal."""
    devices: Callable[[], Sequence[Device]]
    """List the devices without claiming any, or raise `BackendUnavailableError`."""
    installed: Callable[[], bool] = lambda: True
    """Whether the backend's libraries are present. Automatic choice warns if they are and `devices` raises."""
    numbered: bool = True
    """Whether devices are named `name:0`, `name:1` and so on. If not, there is one, named `name`."""


@dataclass(frozen=True, kw_only=True)
class Command:
    """A subcommand of `garray`."""

    name: str
    help: str
    run: Callable[[Namespace], int]
    """Do the work and return the exit code."""
    add_arguments: Callable[[ArgumentParser], None] = lambda parser: None


@hookspec
def garray_backend() -> Backend:
    """Return the backend that this plugin provides."""
    raise NotImplementedError


@hookspec
def garray_command() -> Command:
    """Return a subcommand to add to `garray`."""
    raise NotImplementedError
