"""Runs clang-tidy on the translation units of build/, or on those whose path holds a NAME:  tidy.py [NAME...]"""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Built only with a peer's library or with the sanitizers.
OPTIONAL = re.compile(r"bench/\w+/|tests/sanitize/|tests/fuzz/fuzzer")


def files_of(unit: Path) -> list[Path]:
    if unit.parent.name != "units":
        return [unit]
    return [ROOT / name for name in re.findall(r'"(.+)"', unit.read_text())]


def tidy(arguments: list[str]) -> bool:
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", *arguments]
    finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if finished.returncode != 0:
        print(finished.stdout + finished.stderr, flush=True)
    return finished.returncode == 0


def main(names: list[str]) -> str | None:
    units = {Path(entry["file"]) for entry in json.loads((ROOT / "build/compile_commands.json").read_text())}
    built = {file for unit in units for file in files_of(unit)}
    tracked = subprocess.check_output(["git", "ls-files", "*.cpp"], cwd=ROOT, text=True).split()
    unbuilt = [name for name in tracked if ROOT / name not in built and not OPTIONAL.match(name)]
    if strays := [name for name in unbuilt if not name.endswith("_cuda.cpp")]:
        return f"no CMakeLists.txt names {', '.join(strays)}"

    # The longest first, so that no core is left with one at the end.
    ordered = sorted(units, key=lambda unit: -sum(file.stat().st_size for file in files_of(unit)))
    runs = [[str(unit), "-p", "build", "--extra-arg=-Wno-unknown-warning-option"] for unit in ordered]
    # The CUDA back end is not in the cpu build, so it is checked wherever the toolkit's headers are present.
    if nvcc := shutil.which("nvcc"):
        toolkit = str(Path(nvcc).parent.parent / "include")
        runs += [[name, "--", "-std=c++20", "-Isrc", "-isystem", toolkit] for name in unbuilt]
    chosen = [run for run in runs if not names or any(name in run[0] for name in names)]
    if not chosen:
        return f"no translation unit matches {', '.join(names)}"
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return None if all(list(pool.map(tidy, chosen))) else "clang-tidy found faults"


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
