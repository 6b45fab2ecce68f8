"""Runs one campaign through many kills:  [with-hosts 3] python3 tests/faults/kills.py build/tessera [KILLS]

Three workers are killed at random moments, and started again. Under tests/cluster/with-hosts each has a host of its
own. The clock of one is five minutes off. In each round one stays dead, so that the others must take over. No finished
task may run again, and in the end each result must hold the arrays that an undisturbed run gives.
"""

import collections
import json
import os
import random
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "support"))
from campaigns import HANG_SECONDS, bad_host

PROGRAM = Path(sys.argv[1]).resolve()
KILLS = int(sys.argv[2]) if len(sys.argv) > 2 else 500
HOSTS = ["node1", "node2", "node3"]
ON_CLUSTER = shutil.which("host-kill") is not None
KILLS_A_ROUND, TASKS_A_ROUND = 20, 60


def tessera(folder, *arguments):
    finished = subprocess.run([PROGRAM, *map(str, arguments), "--json"], cwd=folder, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def write_campaign(folder, output, last_seed, first_seed=1):
    (folder / f"{output}.toml").write_text(
        f"job = 'unmix'\ninputs = 'scene.hdr'\noutput = '{output}'\nheartbeat_timeout = 2\n"
        f"[parameters]\nendmembers = 4\n[sweep]\nseed = {{ from = {first_seed}, to = {last_seed} }}"
    )


def stamps(output):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in output.glob("*/*.h5")}


def arrays_in(result):
    with h5py.File(result) as file:
        names = []
        file.visit(names.append)
        return {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}


class Worker:
    def __init__(self, folder, host, clock):
        command = [*bad_host(PROGRAM, clock=clock if host == HOSTS[-1] else 0), str(PROGRAM), "run", "killed.toml"]
        # The shell tells its process number, which the worker then has, and by which its claims are known.
        line = f"echo $$; OMP_NUM_THREADS=1 exec {shlex.join(command)} --quiet"
        pipe = subprocess.PIPE
        launch = ["on", host, line] if ON_CLUSTER else ["bash", "-c", line]
        self.process = subprocess.Popen(launch, cwd=folder, stdout=pipe, stderr=pipe, text=True)
        self.number = self.process.stdout.readline().strip()
        self.claims = folder / "killed/.tessera/claims"
        self.host = host if ON_CLUSTER else "*"

    def holds_a_task(self):
        try:
            return any(self.claims.glob(f"{'?' * 16}/*,{self.number},*,{self.host}"))
        except FileNotFoundError:
            return False

    def kill(self):
        """Returns whether it was still running."""
        own = self.process.pid
        try:
            inner = Path(f"/proc/{own}/task/{own}/children").read_text() if ON_CLUSTER else own
            if self.process.poll() is None:
                os.kill(int(inner), signal.SIGKILL)
        except (FileNotFoundError, ProcessLookupError, ValueError):
            pass
        return self.end() == -signal.SIGKILL

    def end(self):
        _, err = self.process.communicate(timeout=HANG_SECONDS)
        # A task that is hit three times is given up, as one that kills its workers would be.
        causes = [line for line in err.splitlines() if line.startswith("    ")]
        assert all("given up after" in cause for cause in causes), err
        assert self.process.returncode in [0, 3, -signal.SIGKILL], f"a worker exited {self.process.returncode}: {err}"
        return self.process.returncode


def run_round(folder, chance, most_kills, tally, finished):
    def check_results():
        now = stamps(folder / "killed")
        assert finished.items() <= now.items(), "a finished result was lost or made again"
        finished.update(now)

    clock = chance.choice([-300, 300])
    workers = {host: Worker(folder, host, clock) for host in HOSTS}
    for left in reversed(range(most_kills)):
        host = chance.choice(HOSTS)
        victim = workers.pop(host)
        # Most kills come in mid-task, and the others as a worker starts, waits or ends.
        deadline = time.monotonic() + chance.choice([0, 1, 1, 1])
        while time.monotonic() < deadline and victim.process.poll() is None and not victim.holds_a_task():
            time.sleep(0.002)
        time.sleep(chance.uniform(0, 0.02))
        was_running = victim.kill()
        tally["kills"] += was_running
        tally["claims"] += victim.holds_a_task()
        check_results()
        if left == 0 or not was_running:
            tally["taken over"] += victim.holds_a_task()
            break
        workers[host] = Worker(folder, host, clock)
    for worker in workers.values():
        worker.end()
    check_results()
    status = tessera(folder, "status", "killed.toml")
    assert status["done"] + status["failed"] == status["total"], status
    tally["given up"] += status["failed"]


def main(folder):
    tessera(folder, "synth", "--lines", 48, "--samples", 48, "--bands", 24, "--materials", 4, "-o", "scene.hdr")
    chance = random.Random(1)
    tally, finished, tasks = collections.Counter(), {}, 0
    while tally["kills"] < KILLS:
        write_campaign(folder, "killed", tasks + TASKS_A_ROUND, tasks + 1)
        tasks += TASKS_A_ROUND
        run_round(folder, chance, min(KILLS_A_ROUND, KILLS - tally["kills"]), tally, finished)
        print(f"{tally['kills']} kills so far", file=sys.stderr)
    assert tally["claims"] > 0, "no kill came in mid-task"

    write_campaign(folder, "killed", tasks)
    last = tessera(folder, "run", "killed.toml", "--retry-failed")
    results = stamps(folder / "killed")
    assert finished.items() <= results.items()
    assert last["done"] == tasks == len(results) and last["tasks_run"] == tally["given up"], last
    queue = folder / "killed/.tessera"
    lines = [line.split("\t") for path in queue.glob("journals/*/*") for line in path.read_text().splitlines()]
    # A line with a start is that of a task that ran; one without records a result that was found.
    runs = collections.Counter(fields[1] for fields in lines if len(fields) > 6 and fields[6] != "0")
    assert max(runs.values()) == 1, "a finished task ran twice"
    leftovers = [*(folder / "killed").glob("??/.*"), *queue.glob(f"claims/{'?' * 16}"), *queue.glob("setbacks/*")]
    assert not leftovers, leftovers

    write_campaign(folder, "undisturbed", tasks)
    tessera(folder, "run", "undisturbed.toml")
    for path in results:
        twin = folder / "undisturbed" / path.parent.name / path.name
        np.testing.assert_equal(arrays_in(path), arrays_in(twin), str(path))
    print(f"{KILLS} kills on {3 if ON_CLUSTER else 1} host(s), of which {tally['claims']} left a claim.")
    print(f"After {tally['taken over']} of those the worker stayed dead. {tally['given up']} task(s) were hit thrice.")
    print(f"All {tasks} results equal an undisturbed run's, and no finished task ran twice.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
