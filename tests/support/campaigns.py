"""What the Python tests of campaigns share."""

import csv
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from runs import InFolder

HANG_SECONDS = 120
# Under BAD_HOST_READ_MS, a task with these reads for as long as a test needs, and spends little processor time.
MANY_READS = "[parameters]\nendmembers = 3\ntile_lines = 1\nrepeat = 8\n"
THREE = "[parameters]\nendmembers = 3\n"
DAY_NS = 86_400 * 10**9


def write_image(path, width=96, height=64):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(f"P5 {width} {height} 255\n".encode() + bytes(i * i % 251 for i in range(width * height)))
    os.utime(path, ns=(DAY_NS, DAY_NS))


def bad_host(program, **faults):
    """What goes before a command to give it the faults of tests/faults/bad_host.c."""
    return [
        "env",
        f"LD_PRELOAD={Path(program).parent}/bad-host.so",
        f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
        *(f"BAD_HOST_{name.upper()}={value}" for name, value in faults.items()),
    ]


def wait_until(holds):
    deadline = time.monotonic() + HANG_SECONDS
    while not holds():
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.01)


def holders(output):
    """The host of each claim."""
    claims = output / ".tessera/claims"
    hosts = []
    for claim in claims.glob("?" * 16):
        try:
            hosts += [name.split(",")[-1] for name in os.listdir(claim)]
        except FileNotFoundError:
            continue
    return hosts


class InCampaign(InFolder):
    """The campaign is c.toml, and its output is results/."""

    def setUp(self):
        super().setUp()
        self.results = self.folder / "results"

    def add_scenes(self, *names, **options):
        """Copies of one small scene, as archive/NAME.hdr and archive/NAME.img."""
        size = {"lines": 32, "samples": 32, "bands": 24, "materials": 3} | options
        self.succeed("synth", "-o", "made.hdr", "--overwrite", *(f"--{key}={value}" for key, value in size.items()))
        (self.folder / "archive").mkdir(exist_ok=True)
        for name in names:
            for extension in ["hdr", "img"]:
                shutil.copy(self.folder / f"made.{extension}", self.folder / f"archive/{name}.{extension}")

    def write_campaign(self, more="", job="unmix", inputs="archive/*.hdr"):
        (self.folder / "c.toml").write_text(f"job = '{job}'\ninputs = '{inputs}'\noutput = 'results'\n{more}")

    def report(self, command, *flags, code=0):
        return self.succeed(command, "c.toml", *flags, code=code)

    def reasons(self, *flags):
        return {reason: count for reason, count in self.report("plan", *flags)["reasons"].items() if count}

    def table(self, name="summary.csv"):
        with (self.results / name).open(newline="") as file:
            return list(csv.DictReader(file))

    def stamps(self):
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in self.results.glob("??/*.h5")}

    def start(self, *flags, before=(), **faults):
        program = os.environ["TESSERA_PROGRAM"]
        command = [*before, *bad_host(program, **faults), program, "run", "c.toml", "--json", *flags]
        pipe = subprocess.PIPE
        worker = self.enterContext(subprocess.Popen(command, cwd=self.folder, stdout=pipe, stderr=pipe, text=True))
        self.addCleanup(worker.kill)
        return worker

    def end_of(self, worker, code=0):
        """What it printed under --json, and on standard error."""
        out, err = worker.communicate(timeout=HANG_SECONDS)
        self.assertEqual(worker.returncode, code, err)
        return json.loads(out or "null"), err
