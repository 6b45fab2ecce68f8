#pragma once

#include "nn/kernels/recurrent.hpp"
#include "nn/layers.hpp"

namespace tessera::nn {

/// Runs an LSTM on a device, with weights that the caller keeps there.
class Lstm {
 public:
  explicit Lstm(engine::Device& device) : layers_(device) {}

  /// Takes the model's shape for the calls that follow, and returns its packed weights.
  std::vector<float> pack(const LstmModel& model);
  [[nodiscard]] LstmModel unpack(std::span<const float> packed) const;

  /// The (window, class) logits of the windows that begin at `starts` of a (sample, axis) signal on the device. Takes
  /// as many at a time as `memory_bytes` allow.
  std::vector<float> logits(std::span<const float> weights, std::span<const float> signal,
                            std::span<const Index> starts, Index memory_bytes);
  /// What `logits` is fastest with.
  [[nodiscard]] Index best_bytes() const;

  /// Writes the gradient of the windows' loss, and returns that loss.
  double gradient(std::span<const float> weights, std::span<const float> signal, std::span<const Index> starts,
                  std::span<const Target> targets, std::span<float> gradient);

  /// What `gradient` needs for each window.
  [[nodiscard]] Index training_bytes() const;

 private:
  /// Pads them to whole blocks.
  std::span<const Index> upload_starts(std::span<const Index> starts);
  /// With their frames, if the model has the wearer's. Queued.
  Windows windows_of(std::span<const float> signal, std::span<const Index> starts);
  Rows classify(std::span<const float> weights, const CellPass& top, float* logits);

  Layers layers_;
  LstmShape shape_;
  Frame frame_ = Frame::sensor;
  int units_ = 0;  ///< padded to whole blocks
  Packing packing_{{}};
  engine::Buffer<Index> starts_{"nn::window_starts"};
  engine::Buffer<WearerFrame> frames_{"nn::frames"};
  engine::Buffer<float> sequences_{"nn::sequences"};
  engine::Buffer<float> logits_{"nn::logits"};
  engine::Buffer<float> tape_{"nn::gates_and_cells"};
  engine::Buffer<float> of_sequence_{"nn::sequence_gradient"};
  engine::Buffer<float> recurrent_{"nn::recurrent_weights"};
};

}  // namespace tessera::nn
