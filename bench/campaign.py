"""Times campaigns, and prints one JSON object. Exits 1 if a target is missed.

scale    plan and status of 100,000 tiny scenes, before and after they are run; and the queue's own time
pool     the memory of pooling 100 and 1,000 small scenes, with their materials
scenes   50 benchmark scenes through one worker and two, with the output in memory and on disk
"""

import csv
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from harness import Figures, argument_parser, report, run_timed
from unmix import LIBRARY, LINES, MATERIALS, Bench

TASKS = 100_000
SCENES, WARM_UP_SCENES = 50, 5
# Together they outgrow any processor's cache.
DISTINCT_FILES = 8
TMPFS = Path("/dev/shm")


def timed(bench: Bench, command: str, campaign: Path) -> tuple[Figures, Figures]:
    """What the command reports, and what it cost."""
    return run_timed([bench.programs / "tessera", command, campaign, "--quiet"], with_memory=command != "run")


def write_campaign(folder: Path, output: Path, parameters: str) -> Path:
    path = folder / "campaign.toml"
    path.write_text(f'job = "unmix"\ninputs = "archive/**/*.hdr"\noutput = "{output}"\n[parameters]\n{parameters}\n')
    return path


def copy_scene(header: Path, archive: Path, count: int) -> None:
    for number in range(count):
        folder = archive / str(number // 1000)
        folder.mkdir(parents=True, exist_ok=True)
        for suffix in [".hdr", ".img"]:
            shutil.copyfile(header.with_suffix(suffix), folder / f"scene-{number}{suffix}")


def scale(bench: Bench, in_memory: Path) -> Figures:
    folder = in_memory / "scale"
    folder.mkdir()
    size = ["--lines", "4", "--samples", "4", "--bands", "4", "--materials", "2"]
    subprocess.run([bench.programs / "tessera", "synth", "-o", folder / "tiny.hdr", *size, "--quiet"], check=True)
    copy_scene(folder / "tiny.hdr", folder / "archive", TASKS)
    campaign = write_campaign(folder, folder / "results", 'stop_after = "statistics"')

    costs = {f"{command}_before": timed(bench, command, campaign)[1] for command in ["plan", "status"]}
    tally, run = timed(bench, "run", campaign)
    assert tally["done"] == TASKS
    costs |= {f"{command}_after": timed(bench, command, campaign)[1] for command in ["plan", "status"]}
    page = folder / "report.html"
    subprocess.run([bench.programs / "tessera", "report", campaign, "-o", page, "--quiet"], check=True)
    page_mb = round(page.stat().st_size / 1e6, 2)
    queue_ms = 1e3 * tally["queue_seconds"] / TASKS
    fullest = max(len(folders) + len(files) for _, folders, files in os.walk(folder / "results"))
    is_quick = all(cost["seconds"] < 5 and cost["resident_mb"] < 500 for cost in costs.values())
    shutil.rmtree(folder)
    return {
        **costs,
        "queue_ms_a_task": round(queue_ms, 3),
        "whole_run_ms_a_task": round(1e3 * run["seconds"] / TASKS, 3),
        "report_mb": page_mb,
        "entries_in_fullest_folder": fullest,
        "target": "each under 5 s and 500 MB; queue_ms_a_task < 2; no folder over 3000 entries; report_mb < 10",
        "met": is_quick and queue_ms < 2 and fullest <= 3000 and page_mb < 10,
    }


def pool(bench: Bench, in_memory: Path) -> Figures:
    scene = in_memory / "small.hdr"
    subprocess.run(
        [bench.programs / "tessera", "synth", "-o", scene, "--lines", "16", "--samples", "16", "--quiet"], check=True
    )
    resident = {}
    for count in [100, 1000]:
        archive = in_memory / f"archive-{count}"
        copy_scene(scene, archive, count)
        command: list[str | Path] = [
            bench.programs / "tessera",
            "pool",
            archive,
            "-o",
            archive.with_suffix(".h5"),
            "--memory",
            "32M",
        ]
        resident[count] = run_timed([*command, "--endmembers", "8", "--quiet"], with_memory=True)[1]["resident_mb"]
    return {"resident_mb": resident, "target": "grows by under a quarter", "met": resident[1000] < 1.25 * resident[100]}


def link_scenes(bench: Bench) -> None:
    """The archive of benchmark scenes: links to a few copies, in turn."""
    header, archive = bench.synthesise("scene", LINES), bench.folder / "archive"
    shutil.rmtree(archive, ignore_errors=True)
    archive.mkdir()
    for number in range(SCENES):
        shutil.copyfile(header, archive / f"{number:02}.hdr")
        if number < DISTINCT_FILES:
            shutil.copyfile(header.with_suffix(".img"), archive / f"{number:02}.img")
        else:
            os.link(archive / f"{number % DISTINCT_FILES:02}.img", archive / f"{number:02}.img")
    # The copies must not still be on their way to the disk while the results are.
    os.sync()


def steady_seconds_a_scene(bench: Bench, output: Path, workers: int = 1) -> float:
    """From the end of the warm-up's last result to the end of the campaign's."""
    shutil.rmtree(output, ignore_errors=True)
    campaign = write_campaign(bench.folder, output, f"endmembers = {MATERIALS}")
    launcher = ["mpirun", "-n", str(workers), "--bind-to", "none"] if workers > 1 else []
    run_timed([*launcher, bench.programs / "tessera", "run", campaign, "--quiet"])
    ends = sorted(result.stat().st_mtime for result in output.glob("*/*.h5"))
    assert len(ends) == SCENES
    return (ends[-1] - ends[WARM_UP_SCENES - 1]) / (SCENES - WARM_UP_SCENES)


def scenes(bench: Bench, in_memory: Path) -> Figures:
    link_scenes(bench)
    seconds = {
        "to_disk": steady_seconds_a_scene(bench, bench.folder / "results"),
        "to_tmpfs_by_two_workers": steady_seconds_a_scene(bench, in_memory / "results", 2),
        "to_tmpfs": steady_seconds_a_scene(bench, in_memory / "results"),
    }
    with (in_memory / "results/summary.csv").open() as table:
        rows = list(csv.DictReader(table))
    stages = [name for name in rows[0] if "seconds." in name]
    return {
        "device": rows[0]["device"],
        **{f"ms_a_scene_{name}": round(1e3 * value, 1) for name, value in seconds.items()},
        "median_ms_of_a_scene": {name: round(1e3 * median(float(row[name]) for row in rows), 1) for name in stages},
        "met": None,
    }


def main() -> int:
    benchmarks = {"scale": scale, "pool": pool, "scenes": scenes}
    parser = argument_parser(__doc__, list(benchmarks))
    parser.add_argument("--library", type=Path, default=LIBRARY)
    parser.add_argument("--tmpfs", type=Path, default=TMPFS, help="a folder in memory; it needs 3 GB")
    arguments = parser.parse_args()

    with (
        tempfile.TemporaryDirectory(dir=arguments.folder) as folder,
        tempfile.TemporaryDirectory(dir=arguments.tmpfs) as in_memory,
    ):
        bench = Bench(arguments.programs, arguments.library, Path(folder), 1)
        return report(arguments.programs, {name: benchmarks[name](bench, Path(in_memory)) for name in arguments.only})


if __name__ == "__main__":
    sys.exit(main())
