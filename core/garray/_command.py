"""The `garray` command. `devices` is built in; plugins add the rest."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version

from garray._runtime.devices import device, probe
from garray._runtime.plugins import plugins
from garray.backend import DTYPES, BackendUnavailableError, Command, DeviceInfo, settings


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="garray", description="NumPy code, fused and run on a GPU.")
    parser.add_argument("--version", action="version", version=f"garray {version('garray')}")
    subparsers = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    listing = Command(name="devices", help="list every device, and why a backend cannot start", run=_list_devices)
    for command in {**plugins().commands, listing.name: listing}.values():
        subparser = subparsers.add_parser(command.name, help=command.help, description=command.help)
        subparser.set_defaults(run=command.run)
        command.add_arguments(subparser)
    arguments = parser.parse_args(argv)
    try:
        settings()
    except ValueError as error:
        return _fail(error)
    try:
        return arguments.run(arguments)
    except BackendUnavailableError as error:
        return _fail(error)


def _fail(error: Exception) -> int:
    print(f"garray: {error}", file=sys.stderr)
    return 2


def _list_devices(arguments: argparse.Namespace) -> int:
    rows = []
    for name in plugins().backends:
        listed = probe(name)
        if isinstance(listed, str):
            rows.append((name, f"unavailable: {' '.join(listed.split())}"))
        else:
            rows += [(str(found), _describe(found.info)) for found in listed]
    rows += [(name, f"plugin not loaded: {problem}") for name, problem in plugins().problems]
    width = max((len(name) for name, _ in rows), default=0)
    for name, text in rows:
        print(f"{name:{width}}  {text}")
    try:
        print(f"\nNew arrays go to {device()}.")
    except ValueError as error:
        return _fail(error)
    return 0


def _describe(info: DeviceInfo) -> str:
    lacking = [dtype.name for dtype in DTYPES if dtype not in info.dtypes]
    parts = (
        info.name,
        info.driver,
        info.memory and f"{info.memory / 2**30:.1f} GiB",
        lacking and f"no {', '.join(lacking)}",
    )
    return "; ".join(str(part) for part in parts if part)
