"""What the machine can do at best. A job's floor is the work that it cannot avoid, at these rates."""

import importlib
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

Rates = dict[str, float]


def best_rate(amount: float, work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(7):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return amount / min(seconds)


def file_rates(cached: Path) -> Rates:
    """Bytes a second: from the page cache on all cores, and into it on one, since a file takes one writer at a time."""
    data = np.ones(cached.stat().st_size, np.uint8)
    step = 4 << 20
    written = cached.with_suffix(".written")

    def write() -> None:
        written.unlink(missing_ok=True)
        data[: 8 * step].tofile(written)

    with cached.open("rb") as file, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:

        def read(offset: int) -> int:
            return os.preadv(file.fileno(), [data[offset : offset + step].data], offset)

        reading = best_rate(data.size, lambda: list(pool.map(read, range(0, data.size, step))))
    return {"read": reading, "write": best_rate(8 * step, write)}


def cpu_rates() -> Rates:
    """Operations a second on all cores, by operand. A vector instruction takes as many bytes as it does in DGEMM."""
    square = np.ones((2000, 2000))
    doubles = best_rate(len(square) ** 3, lambda: square @ square)
    return {"float64": doubles, "float32": 2 * doubles, "int16": 4 * doubles, "int8": 8 * doubles}


def gpu_rates() -> Rates:
    """Multiply-adds a second in cuBLAS, by operand, and bytes a second to and from the card's memory."""
    torch = importlib.import_module("torch")

    def rate(amount: float, work: Callable[[], Any]) -> float:
        return best_rate(amount, lambda: (work(), torch.cuda.synchronize()))

    def products(name: str) -> float:
        square = torch.randn(8192, 8192, device="cuda", dtype=getattr(torch, name))
        return rate(len(square) ** 3, lambda: square @ square)

    gigabyte = torch.empty(1 << 30, device="cuda", dtype=torch.uint8)
    return {**{name: products(name) for name in ["float32", "float16"]}, "memory": rate(2 << 30, gigabyte.clone)}
