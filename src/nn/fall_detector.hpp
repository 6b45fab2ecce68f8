#pragma once

#include "nn/events.hpp"
#include "nn/lstm.hpp"
#include "nn/posture.hpp"

namespace tessera::nn {

/// A trained LSTM on a device.
class FallDetector {
 public:
  explicit FallDetector(engine::Device& device) : device_(device), lstm_(device) {}

  void load(const LstmModel& model);

  /// The windows of all the recordings share their batches, whose buffers may take `memory_bytes`.
  std::vector<Findings> examine(std::span<const Recording> recordings, const EventRule& rule, Index memory_bytes);

 private:
  engine::Device& device_;
  Lstm lstm_;
  Index length_ = 0;
  engine::Buffer<float> weights_{"nn::weights"};
  engine::Buffer<float> signal_{"nn::signal"};
};

}  // namespace tessera::nn
