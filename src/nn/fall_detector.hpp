#pragma once

#include "engine/context.hpp"
#include "nn/events.hpp"
#include "nn/lstm.hpp"
#include "nn/posture.hpp"
#include "nn/stager.hpp"

namespace tessera::nn {

/// A trained LSTM on a device.
class FallDetector {
 public:
  explicit FallDetector(engine::Context& context) : device_(context.device()), lstm_(device_) {}

  void load(const LstmModel& model);

  /// Room for the windows that run at once. Without it, `detect` takes as few as it can.
  [[nodiscard]] engine::Lease take_memory(engine::Budget& budget);

  /// Enough to fill the device, and few enough that the next batch is read meanwhile.
  static Index best_batch_samples() { return engine::Device::is_gpu() ? Index{1} << 22 : Index{1} << 18; }

  /// The windows of all the recordings share their batches. The excerpts of a long one come in order, and only the last
  /// of a call may have a sequel.
  std::vector<Findings> detect(std::span<const Recording> recordings, const EventRule& rule);

  double network_seconds = 0;  ///< from samples in host memory to probabilities there, since `load`

 private:
  /// Sets the probabilities of the windows.
  void classify(std::span<const Recording> recordings, std::span<Findings> all);

  engine::Device& device_;
  Lstm lstm_;
  Index length_ = 0;
  Index workspace_bytes_ = 0;
  Findings unfinished_;  ///< of the last excerpt that has a sequel
  Stager stager_;
  engine::Buffer<float> weights_{"nn::weights"};
  engine::Buffer<float> signal_{"nn::signal"};
};

}  // namespace tessera::nn
