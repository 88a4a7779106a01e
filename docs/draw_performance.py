"""Draw performance.svg, and fill in a table of performance.md, from the files that `garray bench --json` wrote.

It needs matplotlib.
"""

import argparse
import json
import re
from pathlib import Path

from garray_conformance.bench import GROUPS
from garray_conformance.bench.report import cell_text, cliffs, first_calls, means, speedup, split_columns, sweep_means

OUR_COLOURS = "#d1442f", "#f0a030", "#8a2a1c"
PEER_COLOURS = {"cupy": "#555555", "torch": "#b5b5b5", "torch.compile": "#3d6fb0", "jax.jit": "#8fbbe0"}


def markdown(titles, rows):
    lines = [titles, ["---", *["---:"] * (len(titles) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def merged(runs):
    """Several runs on one machine as one. A later run's row replaces an earlier one's."""
    results = runs[0] | {"commands": [re.sub(r" --json \S+", "", run["command"]) for run in runs]}
    results["columns"] = {name: column for run in runs for name, column in run["columns"].items()}
    results["rows"] = list({row["name"]: row for run in runs for row in run["rows"]}.values())
    return results | {"means": means(results)}


def tables(results):
    columns, (ours, peers) = list(results["columns"]), split_columns(results)
    bandwidth = results["copy_bandwidth"]
    parts = [
        f"At scale {results['scale']:g} on {results['host']}. "
        f"A copy within the device moves {bandwidth / 1e9:,.0f} GB/s.\n",
        "```sh\n" + "\n".join(results["commands"]) + "\n```\n",
        "".join(f"- **{name}**: {column['description']}\n" for name, column in results["columns"].items()),
        f"Times are milliseconds a call, and the last two columns are for {ours[0]}.\n",
    ]
    for group in sorted({row["group"] for row in results["rows"]} - {"sweep"}, key=GROUPS.index):
        rows = [row for row in results["rows"] if row["group"] == group]
        ran = [name for name in columns if any(name in row["cells"] for row in rows)]
        lines = []
        for row in rows:
            cell, details = row["cells"][ours[0]], ["-"] * 2
            if "seconds" in cell:
                details = [f"{cell['first_call']:.2f}", f"{cell['peak_bytes'] / 1e6:,.0f}"]
            lines.append([row["name"], *(cell_text(row["cells"].get(name, {})) for name in ran), *details])
        parts.append(markdown([group, *ran, "first call, s", "peak MB"], lines))
    rivals = [*peers, "best peer"]
    ratios = [
        [f"{group}, {column}", *(f"{ratios[name]:.2f}" if name in ratios else "-" for name in rivals)]
        for group in sorted(results["means"], key=GROUPS.index)
        for column, ratios in results["means"][group].items()
    ]
    parts += ["Times as fast as each peer (geometric means):\n", markdown(["", *rivals], ratios)]
    parts += ["".join(f"- {line}\n" for line in first_calls(results) + sweep_means(results) + cliffs(results))]
    return "\n".join(filter(None, parts))


def chart(results, path):
    """The fused workloads, as speed-ups over CuPy, or over the first peer if CuPy did not run."""
    import matplotlib
    from matplotlib.figure import Figure

    ours, peers = split_columns(results)
    baseline = "cupy" if "cupy" in peers else peers[0]
    colours = dict(zip([name for name in ours if name.startswith("garray")], OUR_COLOURS))
    colours |= {name: PEER_COLOURS.get(name, "#777777") for name in peers if name != baseline}
    rows = [row for row in results["rows"] if row["group"] == "fused"]

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    axes = figure.subplots()
    width = 0.84 / len(colours)
    for place, (name, colour) in enumerate(colours.items()):
        ratios = {n: ratio for n, row in enumerate(rows) if (ratio := speedup(row, name, [baseline]))}
        centres = [n + (place + 0.5) * width - 0.42 for n in ratios]
        bars = axes.bar(centres, list(ratios.values()), width, color=colour, label=name)
        axes.bar_label(bars, fmt=lambda x: f"{x:.0f}" if x >= 9.95 else f"{x:.1f}", fontsize=7)
    axes.set_xticks(range(len(rows)), [row["name"] for row in rows])
    axes.set(ylabel=f"times as fast as {baseline}", title=results["columns"][ours[0]]["description"])
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(colours), frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "garray"}):
        figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("--table", choices=("gpu", "cpu"), default="gpu", help="the chart goes with the first")
    parser.add_argument("--docs", type=Path, default=Path(__file__).parent, help="the folder of performance.md")
    arguments = parser.parse_args()
    results = merged([json.loads(path.read_text()) for path in arguments.results])
    if not split_columns(results)[1]:
        parser.error("these results have no peer to compare with")
    page, start = arguments.docs / "performance.md", f"<!-- table: {arguments.table} -->"
    table = re.compile(f"(?<={start}\n).*?(?=<!-- end of table -->)", re.DOTALL)
    text, found = table.subn(lambda match: tables(results), page.read_text(), count=1)
    if not found:
        parser.error(f"{page} has no lines {start} and <!-- end of table -->")
    page.write_text(text)
    if arguments.table == "gpu":
        chart(results, arguments.docs / "performance.svg")


if __name__ == "__main__":
    main()
