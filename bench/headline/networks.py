"""Both networks from inputs in host memory: on a CPU beside ONNX Runtime, and on a GPU beside PyTorch.

The peer gets the fastest of several settings. Weights do not change the time, so the networks have their default shapes
and are trained for one epoch on noise.
"""

import importlib
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch_networks
from harness import Figures, cores, run_timed
from numpy.typing import NDArray

from headline.rows import Setup, beside

MIN_RATIO = 2
WINDOW, STRIDE, RECORDING_SAMPLES = 100, 25, 60_000
# Tessera and ONNX Runtime both keep to single precision's rounding. PyTorch may use TensorFloat-32 or half precision.
MAX_CPU_DIFFERENCE, MAX_GPU_DIFFERENCE = 1e-5, 1e-2

Answers = NDArray[np.float32]
# A peer's settings in words, and a run of all items with them.
Peers = Iterator[tuple[str, Callable[[], Answers]]]


def seconds_of(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def trained(setup: Setup, job: str, inputs: Path, *flags: str) -> Path:
    model = inputs.with_suffix(".h5")
    if not model.exists():
        run_timed([setup.programs / "tessera", job, inputs, "-o", model, "--epochs", "1", "--quiet", *flags])
    return model


def onnx_peers(setup: Setup, model: Path, items: Answers, output: str, batches: list[int]) -> Peers:
    """The cores share each batch, or take batches of their own. The items are ready as the graph takes them."""
    runtime = importlib.import_module("onnxruntime")
    exported = model.with_suffix(".onnx")
    subprocess.run([setup.programs / "tessera", "export", model, "-o", exported, "--overwrite", "--quiet"], check=True)

    def run(session: Any, batch: int, streams: int) -> Answers:
        def run_batch(first: int) -> Any:
            return session.run([output], {session.get_inputs()[0].name: items[first : first + batch]})[0]

        with ThreadPoolExecutor(streams) as pool:
            return np.concatenate(list(pool.map(run_batch, range(0, len(items), batch))))

    for streams in [1, cores()]:
        options = runtime.SessionOptions()
        options.intra_op_num_threads = cores() // streams
        # Else its idle threads would go on spinning through Tessera's turn.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        session = runtime.InferenceSession(exported, options)
        for batch in batches:
            yield f"ONNX Runtime, {streams} x batches of {batch}", partial(run, session, batch, streams)


def torch_peers(
    network: Callable[[str], torch_networks.Network], items: NDArray[Any], batches: dict[int, int]
) -> Peers:
    """`batches` gives the number of answers for each number of items."""
    for precision, name in [("float32", "TF32"), ("float16", "half precision")]:
        for batch, answers in batches.items():
            run = torch_networks.replayed(network(precision), items, batch)
            run()
            yield f"PyTorch with CUDA graphs, {name}, batches of {answers:,}", run


def row(setup: Setup, work: str, job: str, model: Path, items: NDArray[Any], peers: Peers, uses: list[int]) -> Figures:
    """`uses` says how often one answer takes each layer's weights."""
    inputs, outputs = model.with_suffix(".inputs"), model.with_suffix(".outputs")
    items.tofile(inputs)
    name, peer = min(peers, key=lambda own: min(seconds_of(own[1]) for _ in range(2)))
    theirs = peer()
    command: list[str | Path] = [setup.programs / "tessera-inference-bench", job, model, inputs, outputs]
    outputs.unlink(missing_ok=True)
    seconds, peer_seconds = setup.in_turns(
        lambda: float(subprocess.check_output(command)) / len(theirs), lambda: seconds_of(peer) / len(theirs)
    )
    inputs.unlink()
    ours = np.fromfile(outputs, np.float32).reshape(theirs.shape)
    difference = float(np.abs(ours - theirs).max() / ours.max())
    with h5py.File(model) as file:
        products = sum(layer["weights"].size * own for layer, own in zip(file["layers"].values(), uses, strict=True))
    return beside(
        work,
        seconds,
        name,
        peer_seconds,
        min_ratio=MIN_RATIO,
        # A GPU takes three products in half precision for one in single.
        floor=3 * products / setup.rates["float16"] if setup.on_gpu else products / setup.rates["float32"],
        accuracies=("single precision", f"the same to {difference:.0e}"),
        is_accurate=difference < (MAX_GPU_DIFFERENCE if setup.on_gpu else MAX_CPU_DIFFERENCE),
    )


def lstm(setup: Setup) -> Figures:
    random = np.random.default_rng(1)
    signals = 0.3 * random.standard_normal((140 if setup.on_gpu else 4, RECORDING_SAMPLES, 3), np.float32)
    signals[..., 1] -= 1
    folder = setup.own("lstm")
    for number, signal in enumerate(signals[:2, :3000]):
        table = np.column_stack([signal, 2 * (np.arange(len(signal)) % 1000 < 50)])
        np.savetxt(folder / f"{number}.csv", table, "%g", ",", header="x,y,z,label", comments="")
    model = trained(setup, "falls-train", folder, "--rate", "100")
    windows = np.lib.stride_tricks.sliding_window_view(signals, (1, WINDOW, 3))[:, ::STRIDE]
    if setup.on_gpu:
        network = partial(torch_networks.lstm, model, window=WINDOW, stride=STRIDE)
        peers = torch_peers(network, signals, {count: count * windows.shape[1] for count in [4, 14]})
    else:
        peers = onnx_peers(setup, model, windows.reshape(-1, WINDOW, 3), "probability", [16, 64, 256])
    return row(setup, "LSTM, a window at the default stride", "falls", model, signals, peers, [WINDOW] * 3 + [1])


def cnn(setup: Setup) -> Figures:
    images = np.random.default_rng(1).integers(0, 256, (8192 if setup.on_gpu else 512, 1, 128, 128), np.uint8)
    folder = setup.own("cnn")
    for number, image in enumerate(images[:30]):
        (folder / str(number // 2)).mkdir(exist_ok=True)
        (folder / f"{number // 2}/{number}.pgm").write_bytes(b"P5 128 128 255\n" + image.tobytes())
    model = trained(setup, "classify-train", folder)
    if setup.on_gpu:
        peers = torch_peers(partial(torch_networks.cnn, model), images, {256: 256, 1024: 1024})
    else:
        peers = onnx_peers(setup, model, images.astype(np.float32), "hidden", [1, 4, 16])
    # On a CPU, Winograd's method takes a quarter of the products in the second and third layers.
    saving = 1 if setup.on_gpu else 4
    uses = [126**2, 60**2 // saving, 28**2 // saving, 1, 0]
    return row(setup, "CNN, an image", "classify", model, images, peers, uses)


def rows(setup: Setup) -> list[Figures]:
    return [lstm(setup), cnn(setup)]
