#pragma once

#include "emulate/mcu/core.hpp"
#include "nn/model.hpp"
#include "nn/posture.hpp"

namespace tessera::mcu {

/// Where the firmware reads the weights from.
enum class Weights { ram, flash };

/// A target with the fall detector's firmware and a network in its flash, started and waiting for windows.
class Board {
 public:
  /// Refuses a network that does not fit.
  Board(const Target& target, Program firmware, nn::LstmModel model, Weights weights = Weights::ram);

  /// `samples` is (sample, axis). Writes the probability of each class.
  Call classify(std::span<const float> samples, std::span<float> probabilities);
  /// The event rule's answer is the call's result.
  Call confirm(const nn::EventRule& rule, const nn::WindowContext& context);

  [[nodiscard]] const Program& firmware() const { return firmware_; }
  /// The stack at its deepest, the work area, a window with the samples around it, and the results.
  [[nodiscard]] Index ram_bytes() const { return end_ - ram_start; }
  [[nodiscard]] Index stack_bytes() const { return stack_top_ - ram_start; }
  [[nodiscard]] Index flash_bytes() const { return flash_bytes_; }
  [[nodiscard]] Index startup_cycles() const { return startup_cycles_; }

 private:
  void load(nn::LstmModel& model, Index stack_bytes);
  Call call(const char* function) { return call(function, {network_, stack_top_, samples_, probabilities_}); }
  Call call(const char* function, std::array<std::uint32_t, 4> arguments);

  Target target_;
  Program firmware_;
  bool reads_in_place_;
  std::unique_ptr<Core> core_;
  Address network_ = 0;
  Address stack_top_ = 0;  ///< and the start of the work area
  Address samples_ = 0;
  Address probabilities_ = 0;
  Address rule_ = 0;
  Address end_ = 0;
  Address lowest_stack_write_ = 0;
  Index flash_bytes_ = 0;
  Index startup_cycles_ = 0;
  Index max_cycles_ = 0;
};

}  // namespace tessera::mcu
