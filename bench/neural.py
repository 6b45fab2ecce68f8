"""Times both networks' batched inference beside a peer, and prints one JSON object. Exits 1 if a target is missed.

A CPU build runs beside ONNX Runtime on the exported file, and a CUDA build beside PyTorch. Each side starts from
samples or pixels in host memory, and the peer gets its best batch size. Weights do not change the time, so the
networks are trained for one epoch on noise.
"""

import importlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from harness import Figures, argument_parser, cores, report, run_timed
from numpy.typing import NDArray

RUNS = 3
TARGET = 1.5
Peer = Callable[[NDArray[Any]], NDArray[np.float32]]


@dataclass(frozen=True)
class Bench:
    programs: Path
    folder: Path

    def train(self, job: str, *flags: str) -> tuple[Path, bool]:
        """The model, and whether the build is for a GPU."""
        model = self.folder / f"{job}.h5"
        summary, _ = run_timed(
            [self.programs / "tessera", job, self.folder / job, "-o", model, "--epochs", "1", "--quiet", *flags]
        )
        return model, summary["backend"] == "cuda"

    def compare(
        self, words: list[str | Path], dataset: str, peer: Peer, items: NDArray[Any], batches: list[int]
    ) -> Figures:
        result = self.folder / "result.h5"
        command = [self.programs / "tessera-repeat", *words, "-o", result, "--overwrite", "--runs", str(RUNS + 1)]
        runs = [json.loads(line) for line in subprocess.check_output(command).splitlines()][1:]
        ours = len(items) / min(run["network_seconds"] for run in runs)
        with h5py.File(result) as file:
            np.testing.assert_allclose(file[dataset][:64], peer(items[:64]), atol=2e-3)

        def rate(batch: int) -> float:
            start = time.perf_counter()
            for first in range(0, len(items), batch):
                peer(items[first : first + batch])
            return len(items) / (time.perf_counter() - start)

        theirs, batch = max((rate(batch), batch) for batch in batches for _ in range(RUNS))
        return {
            "device": runs[0]["device"],
            "tessera_a_second": round(ours),
            "peer": "PyTorch" if runs[0]["backend"] == "cuda" else "ONNX Runtime",
            "peer_a_second": round(theirs),
            "peer_batch": batch,
            "ratio": round(ours / theirs, 2),
            "target": f"ratio >= {TARGET}",
            "met": ours >= TARGET * theirs,
        }

    def onnx_peer(self, model: Path, name: str) -> Peer:
        runtime = importlib.import_module("onnxruntime")
        exported = model.with_suffix(".onnx")
        subprocess.run([self.programs / "tessera", "export", model, "-o", exported, "--quiet"], check=True)
        options = runtime.SessionOptions()
        options.intra_op_num_threads = cores()
        session = runtime.InferenceSession(exported, options)
        return lambda items: session.run(["probability"], {name: items.astype(np.float32, copy=False)})[0]


def torch_peer(model: Path, is_lstm: bool) -> Peer:
    """cuDNN picks its fastest algorithms, and may use TensorFloat-32 as it does by default."""
    torch = importlib.import_module("torch")
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)
    functional = torch.nn.functional
    with h5py.File(model) as file:
        layers = [
            [torch.tensor(layer[part][:]).cuda() for part in ["weights", "biases"]] for layer in file["layers"].values()
        ]

    if is_lstm:
        units = len(layers[0][1])
        cells = torch.nn.LSTM(units, units, len(layers) - 2, batch_first=True).cuda()
        order = torch.arange(4 * units).reshape(4, units)[[0, 2, 1, 3]].ravel()
        for (weights, biases), own in zip(layers[1:-1], cells.all_weights, strict=True):
            for to, values in zip(
                own, [weights[order, :units], weights[order, units:], biases[order], 0 * biases], strict=True
            ):
                to.copy_(values)

    def in_wearer_frame(samples: Any) -> Any:
        def dot(one: Any, other: Any) -> Any:
            return (one * other).sum(2, keepdim=True)

        up = samples.mean(1, keepdim=True)
        up = up / (dot(up, up) + 0.01**2).sqrt()
        first, second = (half.mean(1, keepdim=True) for half in samples.chunk(2, 1))
        tipping = second - first - dot(second - first, up) * up
        tipping = tipping / (dot(tipping, tipping) + 0.1**2).sqrt()
        vertical, along = dot(samples, up), dot(samples, tipping)
        return torch.cat([vertical, along, (samples - vertical * up - along * tipping).norm(dim=2, keepdim=True)], 2)

    def features(inputs: Any) -> Any:
        if is_lstm:
            return cells(functional.linear(in_wearer_frame(inputs), *layers[0]).relu())[0][:, -1]
        maps = ((inputs.float() - 128) / 64).contiguous(memory_format=torch.channels_last)
        for weights, biases in layers[:3]:
            kernels = weights.reshape(len(biases), 3, 3, -1).permute(0, 3, 1, 2)
            maps = functional.max_pool2d(functional.conv2d(maps, kernels, biases), 2).relu()
        return functional.linear(maps.permute(0, 2, 3, 1).flatten(1), *layers[3]).relu()

    return lambda items: (
        functional.linear(features(torch.from_numpy(items).cuda()), *layers[-1]).softmax(1).cpu().numpy()
    )


def lstm(bench: Bench) -> Figures:
    def write(path: Path, samples: int) -> NDArray[np.float32]:
        signal = np.random.default_rng(1).normal([0, -1, 0], 0.3, (samples, 3)).round(3)
        table = np.column_stack([signal, 2 * (np.arange(samples) % 1000 < 50)])
        path.parent.mkdir(exist_ok=True)
        np.savetxt(path, table, "%g", ",", header="x,y,z,label", comments="")
        return signal.astype(np.float32)

    for name in ["a.csv", "b.csv"]:
        write(bench.folder / "falls-train" / name, 3000)
    model, on_gpu = bench.train("falls-train", "--rate", "100")
    count, stride = (65536, 2) if on_gpu else (8192, 25)
    signal = write(bench.folder / "long.csv", (count - 1) * stride + 100)
    windows = np.ascontiguousarray(np.lib.stride_tricks.sliding_window_view(signal, (100, 3))[::stride, 0])
    words: list[str | Path] = [
        "falls",
        bench.folder / "long.csv",
        "--model",
        model,
        "--rate",
        "100",
        "--stride",
        str(stride),
    ]
    peer = torch_peer(model, True) if on_gpu else bench.onnx_peer(model, "accelerations")
    return bench.compare(words, "windows/probability", peer, windows, [2048, 8192, 32768] if on_gpu else [32, 128, 512])


def cnn(bench: Bench) -> Figures:
    def write(folder: Path, count: int) -> NDArray[np.uint8]:
        pictures = np.random.default_rng(count).integers(0, 256, (count, 1, 128, 128), np.uint8)
        for number, picture in enumerate(pictures):
            path = folder / str(number * 15 // count) / f"{number}.pgm"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b"P5 128 128 255\n" + picture.tobytes())
        return pictures

    write(bench.folder / "classify-train", 30)
    model, on_gpu = bench.train("classify-train")
    pictures = write(bench.folder / "pictures", 4096 if on_gpu else 1024)
    words: list[str | Path] = ["classify", bench.folder / "pictures", "--model", model]
    peer = torch_peer(model, False) if on_gpu else bench.onnx_peer(model, "grey")
    return bench.compare(words, "probability", peer, pictures, [256, 1024] if on_gpu else [2, 8, 32])


def main() -> int:
    benchmarks = {"lstm": lstm, "cnn": cnn}
    arguments = argument_parser(__doc__, list(benchmarks)).parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        bench = Bench(arguments.programs, Path(folder))
        return report(arguments.programs, {name: benchmarks[name](bench) for name in arguments.only})


if __name__ == "__main__":
    sys.exit(main())
