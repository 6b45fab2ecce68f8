#include "nn/lstm.hpp"

#include <algorithm>

namespace tessera::nn {
namespace {

constexpr Index classes = std::ssize(label_names);

}  // namespace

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

const Index* Lstm::upload_starts(std::span<const Index> starts) {
  std::vector padded(starts.begin(), starts.end());
  padded.resize(round_up(std::ssize(starts), lstm_block), starts.back());
  return starts_.upload(layers_.device, padded);
}

Windows Lstm::windows_of(const float* signal, const Index* starts, int count) {
  Windows windows{signal, starts, count, static_cast<int>(shape_.window)};
  if (frame_ == Frame::sensor) return windows;
  auto* const frames = at_least(frames_, count);
  find_frames(layers_.device, windows, frames);
  windows.frames = frames;
  return windows;
}

Rows Lstm::classify(const float* weights, const CellPass& top, float* logits) {
  const auto& layer = packing_.layers.back();
  const auto rows =
      layers_.forward(layer, weights, top.outputs + Index{top.steps - 1} * top.windows * units_, top.windows, logits);
  add_biases(layers_.device, rows, weights + layer.biases());
  return rows;
}

std::vector<float> Lstm::logits(const float* weights, const float* signal, std::span<const Index> starts,
                                Index memory_bytes) {
  if (starts.empty()) return {};
  auto& device = layers_.device;
  const Index* const on_device = upload_starts(starts);
  const Index count = starts_.size();
  const Index values_per_window = shape_.window * units_;
  // A core's block stays in its own cache from layer to layer.
  const Index ideal = engine::Device::is_gpu() ? Index{1} << 17 : Index{lstm_block} * device.threads();
  const Index fitting =
      std::max<Index>(1, memory_bytes / bytes_of<float>(2 * values_per_window * lstm_block)) * lstm_block;
  const Index batch = round_up(divide_up(count, divide_up(count, std::min(ideal, fitting))), lstm_block);
  float* inputs = at_least(sequences_, 2 * batch * values_per_window);
  float* outputs = inputs + batch * values_per_window;
  logits_.reserve(count * classes);
  for (Index first = 0; first < count; first += batch) {
    CellPass pass{.windows = static_cast<int>(std::min(batch, count - first)),
                  .steps = static_cast<int>(shape_.window),
                  .units = units_};
    embed(device, windows_of(signal, on_device + first, pass.windows), weights, units_, outputs);
    for (Index layer = 0; layer < shape_.layers; ++layer) {
      std::swap(inputs, outputs);
      pass.weights = weights + packing_.layers[layer + 1].offset;
      pass.inputs = inputs;
      pass.outputs = outputs;
      run_cell(device, pass);
    }
    classify(weights, pass, logits_.data() + first * classes);
  }
  auto logits = logits_.download(device);
  logits.resize(starts.size() * classes);
  return logits;
}

double Lstm::gradient(const float* weights, const float* signal, std::span<const Index> starts,
                      std::span<const Target> targets, float* gradient) {
  auto& device = layers_.device;
  auto& blas = layers_.blas;
  const Index* const on_device = upload_starts(starts);
  const auto windows = windows_of(signal, on_device, static_cast<int>(starts_.size()));
  const Index rows = Index{windows.steps} * windows.windows;
  const Index values = rows * units_;
  float* const sequences = at_least(sequences_, (shape_.layers + 1) * values);
  float* const tape = at_least(tape_, 5 * shape_.layers * values);
  const auto pass_of = [&](Index layer) {
    return CellPass{windows.windows,
                    windows.steps,
                    units_,
                    weights + packing_.layers[layer + 1].offset,
                    sequences + layer * values,
                    sequences + (layer + 1) * values,
                    tape + 5 * layer * values,
                    tape + (5 * layer + 4) * values};
  };

  embed(device, windows, weights, units_, sequences);
  for (Index layer = 0; layer < shape_.layers; ++layer) run_cell(device, pass_of(layer));
  const auto top = pass_of(shape_.layers - 1);
  const auto logits = classify(weights, top, logits_.reserve(windows.windows * classes));
  std::vector padded(targets.begin(), targets.end());
  padded.resize(windows.windows);
  layers_.loss(logits, padded);

  float* const of_sequence = at_least(of_sequence_, values);
  const Index last_step = values - Index{windows.windows} * units_;
  device.zero(of_sequence, bytes_of<float>(last_step));
  layers_.backward(packing_.layers.back(), weights, top.outputs + last_step, logits, gradient, of_sequence + last_step);
  const int gates = 4 * units_;
  const Index half = Index{units_} * gates;
  for (Index layer = shape_.layers - 1; layer >= 0; --layer) {
    const auto pass = pass_of(layer);
    float* const own = gradient + packing_.layers[layer + 1].offset;
    transpose(device, pass.weights + half, units_, gates, recurrent_.reserve(half));
    cell_backward(device, pass, of_sequence, recurrent_.data());
    blas.gemm(units_, gates, rows, {pass.inputs, true}, {pass.gates}, own);
    // The first step has no output before it.
    blas.gemm(units_, gates, rows - windows.windows, {pass.outputs, true},
              {pass.gates + Index{windows.windows} * gates}, own + half);
    sum_rows(device, {pass.gates, rows, gates}, own + 2 * half);
    blas.gemm(rows, units_, gates, {pass.gates}, {pass.weights, true}, of_sequence);
  }
  relu_backward(device, {of_sequence, rows, units_}, sequences, nullptr);
  gather(device, windows, tape);
  blas.gemm(axes + 1, units_, rows, {tape, true}, {of_sequence}, gradient);
  return layers_.take_loss();
}

}  // namespace tessera::nn
