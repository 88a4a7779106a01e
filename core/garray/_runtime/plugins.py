"""Load the plugins of the `garray` entry-point group, each on its own, so that a broken one breaks only itself."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field

import pluggy

from garray.backend import API_VERSION, Backend, Command, _hooks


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
            self.problems.append((name, " ".join(f"{type(error).__name__}: {error}".split())))

    def _add(self, plugin: object) -> None:
        manager = pluggy.PluginManager("garray")
        manager.add_hookspecs(_hooks)
        manager.register(plugin)
        manager.check_pending()
        backends, commands = manager.hook.garray_backend(), manager.hook.garray_command()
        if not backends and not commands:
            raise ValueError("it provides nothing: define garray_backend or garray_command, marked with @hookimpl")
        for backend in backends:
            if backend.api_version != API_VERSION:
                raise ValueError(f"it is for backend API {backend.api_version}, and this garray has API {API_VERSION}")
            if backend.name.lower() in self.backends:
                raise ValueError(f"another plugin already provides a backend named {backend.name!r}")
        for command in commands:
            if command.name in self.commands:
                raise ValueError(f"another plugin already provides a command named {command.name!r}")
        self.backends.update((backend.name.lower(), backend) for backend in backends)
        self.commands.update((command.name, command) for command in commands)


@functools.cache
def plugins() -> Plugins:
    from importlib.metadata import entry_points  # slow to import

    found = Plugins()
    # This distribution's own come first, so that they keep their names.
    for point in sorted(entry_points(group="garray"), key=lambda p: (not p.dist or p.dist.name != "garray", p.name)):
        found.add(point.name, point.load)
    return found
