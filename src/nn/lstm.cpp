#include "nn/lstm.hpp"

#include <algorithm>

namespace tessera::nn {

std::vector<float> Lstm::pack(const LstmModel& model) {
  shape_ = model.shape;
  frame_ = model.frame;
  units_ = static_cast<int>(round_up(shape_.units, lstm_block));
  // A unit whose weights are all zero gives zero and gets no gradient, so training leaves the padding alone.
  auto padded = with_units(model, units_);
  packing_ = Packing(padded.layers());
  return packing_.pack(padded.layers());
}

LstmModel Lstm::unpack(std::span<const float> packed) const {
  LstmModel padded({units_, shape_.layers, shape_.window});
  padded.frame = frame_;
  packing_.unpack(packed, padded.layers());
  return with_units(padded, shape_.units);
}

Index Lstm::training_bytes() const { return bytes_of<float>(shape_.window * units_ * (6 * shape_.layers + 2)); }

Index Lstm::best_bytes() const {
  // A core's few blocks stay in its caches from layer to layer.
  const Index windows = engine::Device::is_gpu() ? Index{1} << 17 : Index{4} * lstm_block * layers_.device.threads();
  return bytes_of<float>(2 * windows * shape_.window * units_);
}

std::span<const Index> Lstm::upload_starts(std::span<const Index> starts) {
  std::vector padded(starts.begin(), starts.end());
  padded.resize(round_up(std::ssize(starts), lstm_block), starts.back());
  return uploaded(layers_.device, starts_, padded);
}

Windows Lstm::windows_of(std::span<const float> signal, std::span<const Index> starts) {
  Windows windows{signal, starts, static_cast<int>(shape_.window)};
  if (frame_ == Frame::sensor) return windows;
  const auto frames = at_least(frames_, windows.count());
  find_frames(layers_.device, windows, frames);
  windows.frames = frames;
  return windows;
}

Rows Lstm::classify(std::span<const float> weights, const CellPass& top, float* logits) {
  const auto& layer = packing_.layers.back();
  const auto rows =
      layers_.forward(layer, weights, top.outputs + Index{top.steps - 1} * top.windows * units_, top.windows, logits);
  add_biases(layers_.device, rows, layer.biases_in(weights));
  return rows;
}

std::vector<float> Lstm::logits(std::span<const float> weights, std::span<const float> signal,
                                std::span<const Index> starts, Index memory_bytes) {
  if (starts.empty()) return {};
  auto& device = layers_.device;
  const auto on_device = upload_starts(starts);
  const Index count = std::ssize(on_device);
  const Index values_per_window = shape_.window * units_;
  const Index fitting =
      std::max<Index>(1, std::min(memory_bytes, best_bytes()) / bytes_of<float>(2 * values_per_window * lstm_block)) *
      lstm_block;
  const Index batch = round_up(divide_up(count, divide_up(count, fitting)), lstm_block);
  const auto sequences = at_least(sequences_, 2 * batch * values_per_window);
  auto inputs = sequences.first(batch * values_per_window);
  auto outputs = sequences.last(batch * values_per_window);
  logits_.reserve(count * label_count);
  for (Index first = 0; first < count; first += batch) {
    CellPass pass{.windows = static_cast<int>(std::min(batch, count - first)),
                  .steps = static_cast<int>(shape_.window),
                  .units = units_};
    embed(device, windows_of(signal, on_device.subspan(first, pass.windows)), packing_.layers[0].part_of(weights),
          units_, outputs);
    for (Index layer = 0; layer < shape_.layers; ++layer) {
      std::swap(inputs, outputs);
      pass.weights = packing_.layers[layer + 1].part_of(weights).data();
      pass.inputs = inputs.data();
      pass.outputs = outputs.data();
      run_cell(device, pass);
    }
    classify(weights, pass, logits_.data() + first * label_count);
  }
  auto logits = logits_.download(device);
  logits.resize(starts.size() * label_count);
  return logits;
}

double Lstm::gradient(std::span<const float> weights, std::span<const float> signal, std::span<const Index> starts,
                      std::span<const Target> targets, std::span<float> gradient) {
  auto& device = layers_.device;
  auto& blas = layers_.blas;
  const auto windows = windows_of(signal, upload_starts(starts));
  const Index rows = Index{windows.steps} * windows.count();
  const Index values = rows * units_;
  const auto sequences = at_least(sequences_, (shape_.layers + 1) * values);
  const auto tape = at_least(tape_, 5 * shape_.layers * values);
  const auto pass_of = [&](Index layer) {
    return CellPass{windows.count(),
                    windows.steps,
                    units_,
                    packing_.layers[layer + 1].part_of(weights).data(),
                    sequences.data() + layer * values,
                    sequences.data() + (layer + 1) * values,
                    tape.data() + 5 * layer * values,
                    tape.data() + (5 * layer + 4) * values};
  };

  embed(device, windows, packing_.layers[0].part_of(weights), units_, sequences);
  for (Index layer = 0; layer < shape_.layers; ++layer) run_cell(device, pass_of(layer));
  const auto top = pass_of(shape_.layers - 1);
  const auto logits = classify(weights, top, logits_.reserve(windows.count() * label_count));
  std::vector padded(targets.begin(), targets.end());
  padded.resize(windows.count());
  layers_.loss(logits, padded);

  const auto of_sequence = at_least(of_sequence_, values);
  const Index last_step = values - Index{windows.count()} * units_;
  device.zero(of_sequence.data(), bytes_of<float>(last_step));
  layers_.backward(packing_.layers.back(), weights, top.outputs + last_step, logits, gradient,
                   of_sequence.data() + last_step);
  const int gates = 4 * units_;
  const Index half = Index{units_} * gates;
  for (Index layer = shape_.layers - 1; layer >= 0; --layer) {
    const auto pass = pass_of(layer);
    const auto& packed = packing_.layers[layer + 1];
    float* const own = packed.part_of(gradient).data();
    const auto recurrent = at_least(recurrent_, half);
    transpose(device, packed.part_of(weights).subspan(half, half), units_, gates, recurrent);
    cell_backward(device, pass, of_sequence, recurrent);
    blas.gemm(units_, gates, rows, {pass.inputs, true}, {pass.gates}, own);
    // The first step has no output before it.
    blas.gemm(units_, gates, rows - windows.count(), {pass.outputs, true},
              {pass.gates + Index{windows.count()} * gates}, own + half);
    sum_rows(device, {pass.gates, rows, gates}, packed.biases_in(gradient));
    blas.gemm(rows, units_, gates, {pass.gates}, {pass.weights, true}, of_sequence.data());
  }
  relu_backward(device, {of_sequence.data(), rows, units_}, sequences, {});
  gather(device, windows, tape);
  blas.gemm(axes + 1, units_, rows, {tape.data(), true}, {of_sequence.data()}, gradient.data());
  return layers_.take_loss();
}

}  // namespace tessera::nn
