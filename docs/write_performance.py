"""Write the manual's tables of times, and its chart, from the results that are kept for each machine in `results/`.

    python docs/write_performance.py                          # write the pages again
    python docs/write_performance.py MACHINE RUN.json ...     # first merge these runs into results/MACHINE.json

A run is what `--json` wrote for `garray bench`, `python -m garray_conformance.bench.scripts` or
`python -m garray_conformance.bench.loops`. Each run of the last needs a `--suite`. A run's figures replace those that
the machine had for the same workloads and devices, or for the same programs of the same suite.
"""

from __future__ import annotations

import argparse
import html
import json
import math
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

from garray_conformance.bench import GROUPS
from garray_conformance.bench.report import cell_text, seconds, speedup, split_columns

Json = dict[str, Any]
"""A run, which has its `"commit"`, or a machine: a `"title"`, and runs under `"scripts"`, `"bench"` and `"loops"`."""

DOCS = Path(__file__).parent
COMPILERS = ["torch.compile", "jax.jit"]
KINDS = {
    "fused": "chains of operations on large arrays",
    "fused, compilers": "those chains, against the best compiler",
    "idioms": "loops as people write them",
    "idioms, first": "those loops' first calls",
    "small": "loops on small arrays",
    "variants": "awkward shapes and dtypes",
    "single": "basic operations, one at a time",
    "1e7": "single calls on ten million elements",
    "1e3": "single calls on a thousand elements",
    "libraries": "transforms and dense solvers",
    "scipy": "tasks written with SciPy",
}
"""The lines of the summary. A group that is not named here follows them, under its own name."""
CHARTED = "fused", "idioms"
_NAMES = {"cupy": "CuPy", "numpy": "NumPy"}
_LOOP_RIVALS = {"numpy": "NumPy", "numba": "Numba"}
_SETS = "short", "long", "long loops", "further"
_LEVEL = 1.1
"""Times that are within this factor of each other count as level."""
_WORST_ROWS = 3


# Keeping results


def merge(machine: Json, run: Json, commit: str) -> None:
    if "scripts" in run:
        names = {script["name"] for script in run["scripts"]}
        for old in machine["scripts"]:
            if old["device"] == run["device"]:
                old["scripts"] = [script for script in old["scripts"] if script["name"] not in names]
        machine["scripts"] = [old for old in machine["scripts"] if old["scripts"]] + [{"commit": commit, **run}]
        return
    measured = {(row["name"], column) for row in run["rows"] for column in split_columns(run)[0]}
    for old in machine["bench"]:
        for row in old["rows"]:
            row["cells"] = {name: cell for name, cell in row["cells"].items() if (row["name"], name) not in measured}
        old["rows"] = [row for row in old["rows"] if row["cells"].keys() & _devices(old)]
    kept = {key: value for key, value in run.items() if key not in ("means", "growth")}  # the rows give those
    kept["command"] = re.sub(r" --json[ =]\S+", "", run["command"])
    machine["bench"] = [old for old in machine["bench"] if old["rows"]] + [{"commit": commit, **kept}]


def merge_loops(machine: Json, run: Json, commit: str, suite: str) -> None:
    """Only the kind of a failure is kept, since its message names files on the machine."""
    for program in run["programs"]:
        program["failures"] = {name: text.partition(":")[0] for name, text in program["failures"].items()}
        program["problem"] = program["problem"] and program["problem"].partition(":")[0]
    names, runs = {program["name"] for program in run["programs"]}, machine.get("loops", [])
    for old in runs:
        if old["suite"] == suite:
            old["programs"] = [program for program in old["programs"] if program["name"] not in names]
    suites = [*(old["suite"] for old in runs), suite]
    runs = [old for old in runs if old["programs"]] + [{"commit": commit, "suite": suite, **run}]
    machine["loops"] = sorted(runs, key=lambda one: suites.index(one["suite"]))


def _devices(run: Json) -> list[str]:
    """The columns of garray with its defaults."""
    return [name for name in split_columns(run)[0] if name.startswith("garray ")]


# Summing up


def script_sets(machine: Json) -> dict[tuple[str, str], list[Json]]:
    """The scripts, by what they are and by the option with which they ran."""
    sets: dict[tuple[str, str], list[Json]] = {}
    for run in machine["scripts"]:
        for script in run["scripts"]:
            name = script["kind"] if script["kind"] in _SETS else "further" if script.get("extra") else "short"
            sets.setdefault((name, f"--device {run['device']}" if run["device"] else ""), []).append(script)
    return dict(sorted(sets.items(), key=lambda item: (_SETS.index(item[0][0]), item[0][1])))


def gains(scripts: list[Json], run: str) -> list[float]:
    return [script["seconds"]["python"] / script["seconds"][run] for script in scripts]


def ratios(machine: Json) -> dict[str, dict[str, list[float]]]:
    """By kind of program and by contest, such as "cuda:0 against CuPy": how many times as fast each workload is."""
    found: dict[str, dict[str, list[float]]] = {}
    for run in machine["bench"]:
        peers = split_columns(run)[1]
        rival = next((name for name in _NAMES if name in peers), None)
        for column in _devices(run) if rival else ():
            contest = f"{column.removeprefix('garray ')} against {_NAMES[rival]}"
            for row in run["rows"]:
                for kind, ratio in _ratios_of(row, column, rival):
                    if ratio:
                        found.setdefault(kind, {}).setdefault(contest, []).append(ratio)
    return {kind: found[kind] for kind in [*KINDS, *sorted(found)] if kind in found}


def _ratios_of(row: Json, column: str, rival: str) -> Iterator[tuple[str, float | None]]:
    group, cells = row["group"], row["cells"]
    if group not in ("host", "growth"):  # these probe overheads, and are no programs
        yield row["name"].partition(".")[0] if group == "sweep" else group, speedup(row, column, [rival])
    if group == "fused":
        yield "fused, compilers", speedup(row, column, COMPILERS)
    if group == "idioms" and all(seconds(row, name) and cells[name].get("first_call") for name in (column, rival)):
        yield "idioms, first", cells[rival]["first_call"] / cells[column]["first_call"]


class Race(NamedTuple):
    """How many times as fast as one rival `@garray.accelerate` is, by program."""

    programs: str
    rival: str
    warm: dict[str, float]
    first: dict[str, float]


def races(machine: Json) -> list[Race]:
    """Those of each suite of loops, and then those of the benchmark's `accelerate` columns."""
    suites: dict[str, list[Json]] = {}
    for run in machine.get("loops", []):
        suites.setdefault(run["suite"], []).extend(run["programs"])
    found = [
        Race(suite, name, _loop_gains(programs, rival, "warm"), _loop_gains(programs, rival, "first"))
        for suite, programs in suites.items()
        for rival, name in _LOOP_RIVALS.items()
    ]
    devices: dict[str, dict[str, float]] = {}
    for row in (row for run in machine["bench"] for row in run["rows"]):
        for column in row["cells"]:
            if column.startswith("accelerate ") and (ratio := speedup(row, column, ["numpy"])):
                devices.setdefault(column.removeprefix("accelerate "), {})[row["name"]] = ratio
    found += [Race(f"the `idioms` workloads, on {device}", "NumPy", warm, {}) for device, warm in devices.items()]
    return [race for race in found if race.warm]


def _loop_gains(programs: list[Json], rival: str, when: str) -> dict[str, float]:
    """A program that failed or went wrong has none."""
    times = {program["name"]: program["seconds"] for program in programs if not program["problem"]}
    return {name: each[rival][when] / each["garray"][when] for name, each in times.items() if rival in each}


def _figure(x: float) -> str:
    return f"{x:.0f}" if x >= 9.95 else f"{x:.1f}" if x >= 1.995 else f"{x:.2f}" if x >= 0.1 else f"{x:.2g}"


def _spread(values: list[float]) -> str:
    span = f" ({_figure(min(values))} to {_figure(max(values))})" if len(values) > 1 else ""
    return _figure(geometric_mean(values)) + span


# Tables


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]], words: int = 1) -> str:
    """The first columns hold `words`, and the rest figures."""
    lines = [titles, ["---"] * words + ["---:"] * (len(titles) - words), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def scripts_summary(machines: list[Json]) -> str:
    parts = []
    for machine in machines:
        rows = []
        for (name, option), scripts in script_sets(machine).items():
            times = [script["seconds"]["python"] for script in scripts]
            about = f"{len(scripts)} {name}, of {min(times):.2g} to {max(times):,.0f} s"
            figures = [_spread(gains(scripts, run)) for run in ("first", "later")]
            rows.append([about, f"`{option}`" if option else "none", *figures])
        if rows:
            parts += [f"On {machine['title']}:\n", _table(["scripts", "option", "first run", "later runs"], rows, 2)]
    return "\n".join(parts)


def library_summary(machines: list[Json]) -> str:
    parts = []
    for machine in machines:
        found = ratios(machine)
        contests = sorted({contest for row in found.values() for contest in row})
        rows = [
            [KINDS.get(kind, f"the group `{kind}`"), *(_spread(row[name]) if name in row else "-" for name in contests)]
            for kind, row in found.items()
        ]
        if rows:
            parts += [f"On {machine['title']}:\n", _table(["program", *contests], rows)]
    return "\n".join(parts)


def loops_summary(machines: list[Json]) -> str:
    titles = ["programs", "against", "the worst when warm", "faster, level, slower", "warm", "first call"]
    parts = []
    for machine in machines:
        if rows := [_race_row(race) for race in races(machine)]:
            parts += [f"On {machine['title']}:\n", _table(titles, rows, 3)]
        if left_out := _failed_loops(machine):
            parts.append(f"These failed or gave wrong results, and count in no figure: {', '.join(left_out)}.\n")
    return "\n".join(parts)


def _race_row(race: Race) -> list[str]:
    warm, worst = list(race.warm.values()), sorted(race.warm, key=race.warm.__getitem__)[:_WORST_ROWS]
    faster, slower = sum(x > _LEVEL for x in warm), sum(x < 1 / _LEVEL for x in warm)
    return [
        race.programs,
        f"{race.rival}, on {len(warm)}",
        ", ".join(f"`{name}` {_figure(race.warm[name])}" for name in worst),
        f"{faster}, {len(warm) - faster - slower}, {slower}",
        _spread(warm),
        _spread(list(race.first.values())) if race.first else "-",
    ]


def _failed_loops(machine: Json) -> list[str]:
    names = [program["name"] for run in machine.get("loops", []) for program in run["programs"] if program["problem"]]
    for row in (row for run in machine["bench"] for row in run["rows"]):
        if any(column.startswith("accelerate ") and not seconds(row, column) for column in row["cells"]):
            names.append(row["name"])
    return [f"`{name}`" for name in names]


def every_figure(machines: list[Json]) -> str:
    parts = []
    for machine in machines:
        parts += [f"## On {machine['title']}\n", f"The figures are kept in [{machine['file']}]({machine['file']}).\n"]
        for run in machine["scripts"]:
            parts += _script_details(run)
        for run in machine.get("loops", []):
            parts += _loop_details(run)
        for run in machine["bench"]:
            parts += _bench_details(run)
    return "\n".join(parts)


def _script_details(run: Json) -> list[str]:
    rows = []
    for script in run["scripts"]:
        source, peaks, difference = script.get("source"), dict(script["megabytes"]), script["difference"]
        rows.append(
            [
                script["name"],
                f"{source['repo']} at {source['commit']}" if source else "",
                f"{script['seconds']['python']:.1f}",
                *(f"{gains([script], name)[0]:.2f}" for name in ("first", "later")),
                f"{peaks.pop('python'):,}, {max(peaks.values()):,}",
                "in words" if difference is None else f"{difference:.0e}" if difference else "0",
            ]
        )
    titles = ["script", "from", "`python`, s", "first run", "later runs", "peak MB", "difference"]
    option = f" --device {run['device']}" if run["device"] else ""
    about = f"These ran at commit `{run['commit']}`, on Python {run['python']}.\n"
    return [f"### Scripts under `garray run{option}`\n", about, _table(titles, rows, 2)]


def _loop_details(run: Json) -> list[str]:
    contenders = {"garray": "garray", **_LOOP_RIVALS}
    against = [_loop_gains(run["programs"], rival, "warm") for rival in _LOOP_RIVALS]
    rows = []
    for program in run["programs"]:
        name, times = program["name"], program["seconds"]
        difference = "0" if program["same_bits"] else f"{program['difference']:.0e}"
        rows.append(
            [
                name,
                *(
                    cell_text({"seconds": times[one][when]} if one in times else {})
                    for when in ("warm", "first")
                    for one in contenders
                ),
                *(_figure(found[name]) if name in found else "-" for found in against),
                "failed" if program["failures"].keys() - {"numba"} else "wrong" if program["problem"] else difference,
            ]
        )
    titles = ["program", *contenders.values(), *(f"{name}, first" for name in contenders.values())]
    titles += [*(f"against {name}" for name in _LOOP_RIVALS.values()), "difference"]
    about = f"These ran at commit `{run['commit']}`, on Python {run['python']} and NumPy {run['numpy']}.\n"
    return [f"### Hot loops: {run['suite']}\n", about, _table(titles, rows)]


def _bench_details(run: Json) -> list[str]:
    groups = sorted({row["group"] for row in run["rows"]}, key=lambda name: [*GROUPS, name].index(name))
    ran = [name for name in run["columns"] if any(name in row["cells"] for row in run["rows"])]
    devices = [name for name in _devices(run) if name in ran]
    parts = [
        f"### The benchmark on {', '.join(name.removeprefix('garray ') for name in devices)}\n",
        f"```sh\n{run['command']}\n```\n",
        f"This ran at commit `{run['commit']}` and scale {run['scale']:g}, on {run['host']}.\n"
        f"First calls and peaks are those of {devices[0]}.\n",
        "".join(f"- **{name}**: {run['columns'][name]['description']}\n" for name in ran),
    ]
    for group in groups:
        rows = [row for row in run["rows"] if row["group"] == group]
        columns = [name for name in ran if any(name in row["cells"] for row in rows)]
        lines = []
        for row in rows:
            cell = row["cells"].get(devices[0], {})
            first = f"{cell['first_call']:.2f}" if "first_call" in cell else "-"
            peak = f"{cell['peak_bytes'] / 1e6:,.0f}" if "peak_bytes" in cell else "-"
            lines.append([row["name"], *(cell_text(row["cells"].get(name, {})) for name in columns), first, peak])
        parts.append(_table([group, *columns, "first call, s", "peak MB"], lines))
    return parts


# The chart


class Line(NamedTuple):
    label: str
    values: list[float]
    """A line that has none is a heading."""


def _lines(machines: list[Json]) -> list[Line]:
    scripts, library = [], []
    for machine in machines:
        lines = [
            Line(f"{len(found)} {name} scripts{option and ', '}{option}", gains(found, "later"))
            for (name, option), found in script_sets(machine).items()
        ]
        scripts += [Line(f"garray run against python, later runs, on {machine['title']}", []), *lines] * bool(lines)
        lines = [
            Line(f"{KINDS[kind]}, {contest}", values)
            for kind in CHARTED
            for contest, values in ratios(machine).get(kind, {}).items()
        ]
        library += [Line(f"import garray, on {machine['title']}", []), *lines] * bool(lines)
    return scripts + library


def chart(machines: list[Json]) -> str:
    """A dot for each program and a bar at their geometric mean, on a logarithmic axis."""
    lines, left, right, step = _lines(machines), 400, 800, 24
    logarithms = [math.log10(value) for line in lines for value in line.values]
    low, high = math.floor(min([-0.1, *logarithms])), math.ceil(max([0.1, *logarithms]))
    bottom = step * (len(lines) + 1)

    def x_of(value: float) -> float:
        return round(left + (right - left) * (math.log10(value) - low) / (high - low), 1)

    def text(x: float, y: float, words: str, style: str = "") -> str:
        return f'<text x="{x}" y="{y + 4}"{style and " "}{style}>{html.escape(words)}</text>'

    ticks, middle = [10.0**power for power in range(low, high + 1)], 'text-anchor="middle"'
    shapes = [text(x_of(tick), bottom, f"{tick:g}x", middle) for tick in ticks]
    shapes.append(
        text((left + right) / 2, bottom + step, "times as fast: each program, and the geometric mean", middle)
    )
    for place, line in enumerate(lines, 1):
        y = place * step
        if not line.values:
            shapes.append(text(10, y, line.label, 'font-weight="bold"'))
            continue
        for tick in ticks:
            shapes.append(f'<path d="M{x_of(tick)} {y - 12}v{step}" stroke="{"#555" if tick == 1 else "#ddd"}"/>')
        shapes += [f'<circle cx="{x_of(value)}" cy="{y}" r="4" fill="#3d6fb0" opacity=".5"/>' for value in line.values]
        mean = geometric_mean(line.values)
        shapes.append(f'<path d="M{x_of(mean)} {y - 9}v18" stroke="#d1442f" stroke-width="3"/>')
        shapes += [text(20, y, line.label), text(right + 20, y, f"{_figure(mean)}x", 'fill="#d1442f"')]
    size = f'width="{right + 70}" height="{bottom + 2 * step}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([start, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])


# Files


def pages(docs: Path) -> dict[Path, str]:
    """What each file should hold. A page gets the tables whose markers it has."""
    kept = sorted((docs / "results").glob("*.json"))
    machines = [json.loads(path.read_text(encoding="utf-8")) | {"file": path.name} for path in kept]
    tables = {
        "scripts": scripts_summary,
        "loops": loops_summary,
        "library": library_summary,
        "every figure": every_figure,
    }
    marked = re.compile(r"(<!-- table: ([\w ]+) -->\n).*?(?=<!-- end of table -->)", re.DOTALL)
    found = {docs / "performance.svg": chart(machines)}
    for page in filter(Path.exists, (docs / "performance.md", docs / "results/README.md", docs.parent / "README.md")):
        text = page.read_text(encoding="utf-8")
        found[page] = marked.sub(lambda match: f"{match[1]}\n{tables[match[2]](machines)}\n", text)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("machine", nargs="?", help="a short name, such as h200")
    parser.add_argument("runs", nargs="*", type=Path)
    parser.add_argument("--title", help="what follows 'On', such as 'an NVIDIA H200'; a new machine needs it")
    parser.add_argument("--suite", action="append", default=[], help="the title of a run of loops; one each, in order")
    parser.add_argument("--commit", help="the one that was measured (default: the present one)")
    parser.add_argument("--docs", type=Path, default=DOCS, help="the folder of performance.md")
    arguments = parser.parse_intermixed_args()
    if arguments.machine:
        path = arguments.docs / "results" / f"{arguments.machine}.json"
        if not (path.exists() or arguments.title):
            parser.error(f"there is no {path} yet. Give --title to start it.")
        machine = json.loads(path.read_bytes()) if path.exists() else {"title": "", "scripts": [], "bench": []}
        machine["title"] = arguments.title or machine["title"]
        ask_git = ["git", "-C", str(DOCS), "rev-parse", "--short", "HEAD"]
        commit = arguments.commit or subprocess.check_output(ask_git, text=True).strip()
        runs = [json.loads(run.read_bytes()) for run in arguments.runs]
        if (count := sum("programs" in run for run in runs)) != len(arguments.suite):
            parser.error(f"give one --suite for each run of loops, which makes {count}, not {len(arguments.suite)}.")
        for run in runs:
            if "programs" in run:
                merge_loops(machine, run, commit, arguments.suite.pop(0))
            else:
                merge(machine, run, commit)
        path.write_text(json.dumps(machine, indent=1) + "\n", encoding="utf-8")
    for path, text in pages(arguments.docs).items():
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
