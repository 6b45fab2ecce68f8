"""The workloads of twin_gains.py: a module for each subject.

Each has `commands(tessera: Path, folder: Path) -> list[list[str | Path]]`. That makes synthetic inputs in `folder`,
with NumPy or the program, and returns the arguments of the jobs that together run all of the subject's twins, without
-o. Each job should take about a second with the portable kernels on two cores.
"""
