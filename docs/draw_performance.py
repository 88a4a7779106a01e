"""Draw performance.svg, and fill in the table of performance.md, from the file that `garray bench --json` wrote.

It needs matplotlib.
"""

import argparse
import json
import re
from pathlib import Path

from garray_conformance.bench.report import cell_text, seconds, speedup, split_columns

TABLE = re.compile(r"(?<=<!-- table -->\n).*(?=<!-- end of table -->)", re.DOTALL)
OUR_COLOURS = "#d1442f", "#f0a030", "#8a2a1c"
PEER_COLOURS = {"cupy": "#555555", "torch": "#b5b5b5", "torch.compile": "#3d6fb0", "jax.jit": "#8fbbe0"}


def markdown(titles, rows):
    lines = [titles, ["---", *["---:"] * (len(titles) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def tables(results):
    columns, (ours, peers) = list(results["columns"]), split_columns(results)
    bandwidth, command = results["copy_bandwidth"], re.sub(r" --json \S+", "", results["command"])
    parts = [
        f"Measured with `{command}` at scale {results['scale']:g} on {results['host']}. "
        f"A copy within the device moves {bandwidth / 1e9:,.0f} GB/s.\n",
        "".join(f"- **{name}**: {column['description']}\n" for name, column in results["columns"].items()),
        f"Times are milliseconds a call, and the last three columns are for {ours[0]}.\n",
    ]
    for group in dict.fromkeys(row["group"] for row in results["rows"]):
        rows = [row for row in results["rows"] if row["group"] == group]
        ran = [name for name in columns if any(name in row["cells"] for row in rows)]
        lines = []
        for row in rows:
            cell, details = row["cells"][ours[0]], ["-"] * 3
            if "seconds" in cell:
                share = f"{row['bytes'] / cell['seconds'] / bandwidth:.0%}" if group != "host" else "-"
                details = [f"{cell['first_call']:.2f}", f"{cell['peak_bytes'] / 1e6:,.0f}", share]
            lines.append([row["name"], *(cell_text(row["cells"].get(name, {})) for name in ran), *details])
        parts.append(markdown([group, *ran, "first call, s", "peak MB", "share of copy"], lines))
    rivals = [*peers, "best peer"]
    means = [
        [f"{group}, {column}", *(f"{ratios[name]:.2f}" if name in ratios else "-" for name in rivals)]
        for group, by_column in results["means"].items()
        for column, ratios in by_column.items()
    ]
    parts += ["Times as fast as each peer (geometric means):\n", markdown(["", *rivals], means)]
    losses = [
        f"{row['name']} ({1 / ratio:.1f}x {min(peers, key=lambda peer: seconds(row, peer) or float('inf'))}'s time)"
        for row in results["rows"]
        if (ratio := speedup(row, ours[0], peers)) and ratio < 1 / 1.1
    ]
    if losses:
        parts.append(f"Where {ours[0]} loses by more than a tenth: {', '.join(losses)}.\n")
    return "\n".join(parts)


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
    parser.add_argument("results", type=Path)
    parser.add_argument("--docs", type=Path, default=Path(__file__).parent, help="the folder of performance.md")
    arguments = parser.parse_args()
    results, page = json.loads(arguments.results.read_text()), arguments.docs / "performance.md"
    if not split_columns(results)[1]:
        parser.error("these results have no peer to compare with")
    text, found = TABLE.subn(lambda match: tables(results), page.read_text())
    if not found:
        parser.error(f"{page} has no lines <!-- table --> and <!-- end of table -->")
    page.write_text(text)
    chart(results, arguments.docs / "performance.svg")


if __name__ == "__main__":
    main()
