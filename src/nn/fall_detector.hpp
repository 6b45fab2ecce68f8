#pragma once

#include "engine/context.hpp"
#include "nn/events.hpp"
#include "nn/lstm.hpp"
#include "nn/posture.hpp"

namespace tessera::nn {

/// A trained LSTM on a device.
class FallDetector {
 public:
  explicit FallDetector(engine::Context& context) : device_(context.device()), lstm_(device_) {}

  void load(const LstmModel& model);

  /// Room for the windows that run at once. Without it, `detect` takes as few as it can.
  [[nodiscard]] engine::Lease take_memory(engine::Budget& budget);

  /// The windows of all the recordings share their batches.
  std::vector<Findings> detect(std::span<const Recording> recordings, const EventRule& rule);

 private:
  engine::Device& device_;
  Lstm lstm_;
  Index length_ = 0;
  Index workspace_bytes_ = 0;
  engine::Buffer<float> weights_{"nn::weights"};
  engine::Buffer<float> signal_{"nn::signal"};
};

}  // namespace tessera::nn
