"""Writes the tables of docs/performance.md, each between <!-- NAME --> and <!-- end -->, from docs/figures."""

import json
import re
from collections.abc import Callable

from harness import ROOT, Figures

FIGURES = ROOT / "docs/figures"
PAGE = ROOT / "docs/performance.md"

Table = list[list[str]]


def duration(seconds: float) -> str:
    unit, size = next((pair for pair in [("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)] if seconds >= pair[1]), ("ns", 1e-9))
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def verdict(target: str, row: Figures) -> str:
    return target if row["met"] else f"**{target}, missed**"


def speed_cells(row: Figures) -> dict[str, str]:
    ours, theirs = row["accuracies"]
    cells = {"Work": row["work"], "Tessera": duration(row["seconds"]), "Peer": "", "Ratio": ""}
    if "peer" in row:
        cells["Peer"] = f"{row['peer']}, {duration(row['peer_seconds'])}"
        cells["Ratio"] = f"{row['ratio']:.2f} ± {row['spread']:.2f}"
        target = row["min_ratio"] and f"{row['min_ratio']:g} x"
    else:
        cells["Tessera"] += f" ± {row['spread'] / row['seconds']:.0%}"
        target = row["max_seconds"] and duration(row["max_seconds"])
    return cells | {
        "Accuracy": f"{ours}; the peer {theirs}" if theirs else ours,
        "Floor": duration(row["floor"]) if row["floor"] else "",
        "Target": verdict(target, row) if target else "",
    }


def speed(figures: Figures) -> Table:
    rows = [speed_cells(row) for row in figures["rows"]]
    used = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    return [used, *([row[heading] for heading in used] for row in rows)]


def deadline(figures: Figures) -> Table:
    """A scene on each row; in each cell HFC, SNR and ID, in milliseconds."""
    scenes = figures["seconds"]
    table = [["Scene", *next(iter(scenes.values()))]]
    for name, columns in scenes.items():
        table.append([name, *(" / ".join(f"{1e3 * one:.0f}" for one in cell.values()) for cell in columns.values())])
    slowest = verdict(duration(figures["slowest_process_seconds"]), figures)
    return [*table, ["The slowest whole process", slowest, *[""] * (len(table[0]) - 2)]]


def growth(figures: Figures) -> Table:
    table = [["Job", "Usual work", "Time", "At ten times", "Ratio", "Peak memory of both", "`--memory`"]]
    for row in figures["rows"]:
        usual, tenfold = row["seconds"]
        times = [duration(usual), duration(tenfold), verdict(f"{row['ratio']:.1f} ± {row['spread']:.1f}", row)]
        memory = ["{} and {} MB".format(*row["resident_mb"]), f"{row['memory_mb']:.0f} MB"]
        table.append([f"`{row['job']}`", row["work"], *times, *memory])
    return table


def ranks(figures: Figures) -> Table:
    count = figures["ranks"]
    table = [["Job", "Work", "1 rank", f"{count} ranks", "Efficiency", "With `mpirun`'s start and the sync"]]
    for row in figures["rows"]:
        task, process = (f"{row[key][0] / count / row[key][1]:.0%}" for key in ["task", "process"])
        table.append([f"`{row['job']}`", row["work"], *map(duration, row["task"]), verdict(task, row), process])
    return table


KINDS: dict[str, Callable[[Figures], Table]] = {
    "speed": speed,
    "cores": speed,
    "deadline": deadline,
    "growth": growth,
    "ranks": ranks,
}


def section(name: str) -> str:
    path = FIGURES / f"{name}.json"
    if not path.exists():
        return f"<!-- {name} -->\nNot measured.\n<!-- end -->"
    figures = json.loads(path.read_text())
    head, *rows = KINDS[name.partition("-")[0]](figures)
    card = "" if figures["device"] == "CPU" else f"{figures['device']}, with "
    lines = [f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows]]
    return "\n".join(
        [f"<!-- {name} -->", f"{card}{figures['cores']} cores ({figures['cpu']}):", "", *lines, "<!-- end -->"]
    )


def rewrite_page() -> None:
    page = re.sub(r"<!-- (\w+-\w+) -->.*?<!-- end -->", lambda old: section(old[1]), PAGE.read_text(), flags=re.S)
    PAGE.write_text(page)
