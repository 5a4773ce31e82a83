"""Draws the plot in docs/performance.md from the benchmark's output.

    cargo bench --bench gpu | python3 benches/gpu/plot.py docs/performance.svg
"""

import sys
from collections.abc import Iterable

import matplotlib.pyplot as plt

UNITS = {"": 1, "Ki": 1 << 10, "Mi": 1 << 20}
Rows = list[list[str]]


def tables(lines: Iterable[str]) -> dict[str, list[Rows]]:
    """Each section's rows, first with all cores and then with two."""
    found: dict[str, list[Rows]] = {}
    rows: Rows = []
    for line in lines:
        if line.startswith("## "):
            rows = []
            found.setdefault(line[3:].strip(), []).append(rows)
        elif line.startswith("| ") and "elements" not in line:
            rows.append([cell.strip() for cell in line.strip("|\n").split("|")])
    return found


def elements(cell: str) -> int:
    number, _, unit = cell.partition(" ")
    return int(number) * UNITS[unit]


def main() -> None:
    found = tables(sys.stdin)
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "plot"})
    figure, (times, ratios) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    for run, (between, headline) in enumerate(zip(found["sizes"], found["multiply"])):
        by_size = {elements(row[1]): row[2:4] for row in between} | {elements(row[0]): row[1:3] for row in headline}
        sizes = sorted(by_size)
        ours, theirs = ([float(by_size[size][column]) for size in sizes] for column in (0, 1))
        label = ["In, Out", "In, Out on 2 cores"][run]
        times.loglog(sizes, ours, ".-", color=f"C{run}", label=label)
        ratios.semilogx(sizes, [b / a for a, b in zip(ours, theirs)], ".-", color=f"C{run}", label=label)
        if run == 0:
            times.loglog(sizes, theirs, ".-", color="C3", label="cudarc")
            limit = [(elements(row[0]), float(row[5])) for row in headline]
            times.loglog(*zip(*limit), "x", color="black", label="bare pinned copies")
    ratios.axhline(1, color="C3", label="cudarc")
    times.set(ylabel="µs for one call", title="dest = a * b, host to host")
    ratios.set(ylabel="times faster than cudarc", ylim=(0, None), title="The same, as a ratio")
    for axes in (times, ratios):
        axes.set_xlabel("f32 elements")
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(sys.argv[1], metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
