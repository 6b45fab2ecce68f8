"""Tessera's two networks in PyTorch, replayed as CUDA graphs."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

Network = Callable[[Any], Any]


def read_layers(model: Path, precision: str) -> list[list[Any]]:
    torch = importlib.import_module("torch")
    with h5py.File(model) as file:
        return [
            [torch.tensor(layer[part][:], dtype=getattr(torch, precision)).cuda() for part in ["weights", "biases"]]
            for layer in file["layers"].values()
        ]


def in_wearer_frame(samples: Any) -> Any:
    """Of (step, window, axis) samples."""

    def dot(one: Any, other: Any) -> Any:
        return (one * other).sum(2, keepdim=True)

    first, second = (half.mean(0, keepdim=True) for half in samples.chunk(2))
    up = (first + second) / 2
    up = up / (dot(up, up) + 0.01**2).sqrt()
    tipping = second - first - dot(second - first, up) * up
    tipping = tipping / (dot(tipping, tipping) + 0.1**2).sqrt()
    vertical, along = dot(samples, up), dot(samples, tipping)
    rest = (samples - vertical * up - along * tipping).norm(dim=2, keepdim=True)
    return importlib.import_module("torch").cat([vertical, along, rest], 2)


def lstm(model: Path, precision: str, window: int, stride: int) -> Network:
    """From (recording, sample, axis) to probabilities. The windows are cut on the GPU, so each sample travels once."""
    torch = importlib.import_module("torch")
    linear = torch.nn.functional.linear
    layers = read_layers(model, precision)
    units, kind = len(layers[0][1]), layers[0][1].dtype
    cells = torch.nn.LSTM(units, units, len(layers) - 2, device="cuda", dtype=kind)
    order = torch.arange(4 * units).reshape(4, units)[[0, 2, 1, 3]].ravel()
    for (weights, biases), own in zip(layers[1:-1], cells.all_weights, strict=True):
        parts = [weights[order, :units], weights[order, units:], biases[order], 0 * biases]
        for to, values in zip(own, parts, strict=True):
            to.detach().copy_(values)

    def run(signals: Any) -> Any:
        windows = signals.to(kind).unfold(1, window, stride).permute(3, 0, 1, 2).reshape(window, -1, 3)
        last = cells(linear(in_wearer_frame(windows), *layers[0]).relu_())[0][-1]
        return linear(last, *layers[-1]).float().softmax(1)

    return run


def cnn(model: Path, precision: str) -> Network:
    """From bytes to the hidden layer. Biases and ReLU follow the pooling, where they cost a quarter."""
    torch = importlib.import_module("torch")
    functional = torch.nn.functional
    layers = read_layers(model, precision)

    def run(pixels: Any) -> Any:
        maps = pixels.to(layers[0][1].dtype, memory_format=torch.channels_last).sub_(128).div_(64)
        for weights, biases in layers[:3]:
            kernels = weights.reshape(len(biases), 3, 3, -1).permute(0, 3, 1, 2)
            maps = functional.max_pool2d(functional.conv2d(maps, kernels), 2).add_(biases[:, None, None]).relu_()
        return functional.linear(maps.permute(0, 2, 3, 1).flatten(1), *layers[3]).relu().float()

    return run


def replayed(network: Network, items: NDArray[Any], batch: int) -> Callable[[], NDArray[np.float32]]:
    """Runs `items`, which fill whole batches. Two graphs take turns, so that one is fed while the other runs."""
    torch = importlib.import_module("torch")
    torch.backends.cudnn.benchmark = True
    torch.backends.cuda.matmul.allow_tf32 = True
    batches = torch.from_numpy(items).split(batch)
    slots = []
    with torch.no_grad():
        for _ in range(2):
            stream, graph, pinned = torch.cuda.Stream(), torch.cuda.CUDAGraph(), batches[0].pin_memory()
            inputs = pinned.cuda()
            torch.cuda.synchronize()
            with torch.cuda.stream(stream):
                network(inputs)
            with torch.cuda.graph(graph, stream=stream):
                outputs = network(inputs)
            slots.append((stream, graph, pinned, inputs, outputs))
    answers = torch.empty(len(batches), *outputs.shape, pin_memory=True)

    def run() -> NDArray[np.float32]:
        for number, own in enumerate(batches):
            stream, graph, pinned, inputs, outputs = slots[number % 2]
            stream.synchronize()
            pinned.copy_(own)
            with torch.cuda.stream(stream):
                inputs.copy_(pinned, non_blocking=True)
                graph.replay()
                answers[number].copy_(outputs, non_blocking=True)
        torch.cuda.synchronize()
        return np.asarray(answers.flatten(0, 1))

    # The graphs read the weights that `network` holds.
    return lambda: (run(), network)[0]
