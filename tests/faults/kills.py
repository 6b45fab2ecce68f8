"""Runs one campaign through many kills: python3 tests/faults/kills.py build/tessera [KILLS]

Two workers start, and each is killed at a random moment. No finished result may change or be made again, and in the end
each must hold the arrays that an undisturbed run gives.
"""

import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

PROGRAM = Path(sys.argv[1]).resolve()
KILLS = int(sys.argv[2]) if len(sys.argv) > 2 else 1000
ALWAYS_LEFT = 50


def tessera(folder, *arguments):
    finished = subprocess.run([PROGRAM, *map(str, arguments), "--json"], cwd=folder, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def write_campaign(folder, output, tasks):
    (folder / f"{output}.toml").write_text(
        f"job = 'unmix'\ninputs = 'scene.hdr'\noutput = '{output}'\n"
        f"[parameters]\nendmembers = 4\n[sweep]\nseed = {{ from = 1, to = {tasks} }}"
    )


def stamps(output):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in output.glob("*/*.h5")}


def arrays_in(result):
    with h5py.File(result) as file:
        names = []
        file.visit(names.append)
        return {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}


def kill_workers(folder):
    """Returns the finished results, and how many kills left a claim and a temporary file."""
    output = folder / "killed"
    chance = random.Random(1)
    finished, kills, claims, partials = {}, 0, set(), set()
    longest_life = 0.05
    while kills < KILLS:
        write_campaign(folder, "killed", len(finished) + ALWAYS_LEFT)
        command = [PROGRAM, "run", "killed.toml", "--quiet"]
        for worker in [subprocess.Popen(command, cwd=folder) for _ in range(min(2, KILLS - kills))]:
            time.sleep(chance.uniform(0, longest_life))
            worker.kill()
            assert worker.wait() in [0, 75, -signal.SIGKILL], f"a worker exited {worker.returncode}"
            kills += worker.returncode == -signal.SIGKILL
        now = stamps(output)
        assert finished.items() <= now.items(), "a finished result was lost or made again"
        # On any machine, workers then die at every stage: about half of the rounds finish a task.
        longest_life *= 0.9 if len(now) > len(finished) else 1.1
        finished = now
        claims.update(path.name for path in output.glob(f".tessera/claims/{'?' * 16}/*"))
        partials.update(path.name[:17] for path in output.rglob("*.partial"))
    return finished, len(claims), len(partials)


def main(folder):
    tessera(folder, "synth", "--lines", 48, "--samples", 48, "--bands", 24, "--materials", 4, "-o", "scene.hdr")
    finished, claims, partials = kill_workers(folder)
    last = tessera(folder, "run", "killed.toml")
    results = stamps(folder / "killed")
    assert finished.items() <= results.items()
    assert last["done"] == last["total"] == len(results) == len(finished) + last["tasks_run"], last
    queue = folder / "killed/.tessera"
    leftovers = [*(folder / "killed").rglob("*.partial"), *queue.glob("claims/*"), *queue.glob("workers/*")]
    assert not leftovers, leftovers

    write_campaign(folder, "undisturbed", len(results))
    tessera(folder, "run", "undisturbed.toml")
    for path in results:
        twin = folder / "undisturbed" / path.parent.name / path.name
        np.testing.assert_equal(arrays_in(path), arrays_in(twin), str(path))
    print(f"{KILLS} kills, of which {claims} left a claim and {partials} a temporary file.")
    print(f"{len(finished)} tasks finished between them. All {len(results)} results equal an undisturbed run's.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
