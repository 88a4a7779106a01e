"""Load the plugins of the `garray` entry-point group, each on its own, so that a broken one breaks only itself."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import pluggy

from garray.backend import API_VERSION, Backend, BackendUnavailableError, Command, Device, DeviceInfo, _hooks

BACKEND_NAME = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*")


@dataclass
class Plugins:
    backends: dict[str, Backend] = field(default_factory=dict)
    commands: dict[str, Command] = field(default_factory=dict)
    problems: list[tuple[str, str]] = field(default_factory=list)
    """The entry point's name and one line of explanation, for each plugin that was left out."""

    def add(self, name: str, load: Callable[[], object]) -> None:
        try:
            self._add(load())
        except (Exception, SystemExit) as error:
            self.note(name, error)

    def note(self, name: str, error: BaseException) -> None:
        self.problems.append((name, " ".join(f"{type(error).__name__}: {error}".split())))

    def _add(self, plugin: object) -> None:
        manager = pluggy.PluginManager("garray")
        manager.add_hookspecs(_hooks)
        manager.register(plugin)
        for caller in manager.get_hookcallers(plugin) or ():
            if not caller.has_spec():
                raise ValueError(f"there is no hook {caller.name}; the hooks are garray_backend and garray_command")
        backends, commands = manager.hook.garray_backend(), manager.hook.garray_command()
        if not backends and not commands:
            raise ValueError("it provides nothing: define garray_backend or garray_command, marked with @hookimpl")
        for backend in backends:
            if not isinstance(backend, Backend):
                raise TypeError(f"garray_backend must return a Backend, not {backend!r}")
            if backend.api_version != API_VERSION:
                raise ValueError(f"it is for backend API {backend.api_version}, and this garray has API {API_VERSION}")
            if not BACKEND_NAME.fullmatch(backend.name.lower()) or backend.name.lower() == "auto":
                raise ValueError(f"{backend.name!r} cannot name a backend")
            if backend.name.lower() in self.backends:
                raise ValueError(f"another plugin already provides a backend named {backend.name!r}")
        for command in commands:
            if not isinstance(command, Command):
                raise TypeError(f"garray_command must return a Command, not {command!r}")
            if command.name in self.commands:
                raise ValueError(f"another plugin already provides a command named {command.name!r}")
        self.backends.update((backend.name.lower(), _guarded(backend)) for backend in backends)
        self.commands.update((command.name, command) for command in commands)


def _guarded(backend: Backend) -> Backend:
    """Listing and choosing devices go through every backend, so no fault of one may escape them."""

    def devices() -> list[Device]:
        try:
            found = list(backend.devices())
        except SystemExit as error:
            raise BackendUnavailableError(f"listing its devices tried to exit: {error}") from error
        for device in found:
            if not isinstance(device, Device) or not isinstance(getattr(device, "info", None), DeviceInfo):
                raise TypeError(f"{device!r} is not a garray.backend.Device whose info is a DeviceInfo")
        return found

    def installed() -> bool:
        try:
            return backend.installed()
        except (Exception, SystemExit):
            return True  # and broken, which deserves the warning

    return replace(backend, devices=devices, installed=installed)


@functools.cache
def plugins() -> Plugins:
    from importlib.metadata import entry_points  # slow to import

    found = Plugins()
    # This distribution's own come first, so that they keep their names.
    for point in sorted(entry_points(group="garray"), key=lambda p: (not p.dist or p.dist.name != "garray", p.name)):
        found.add(point.name, point.load)
    return found
