#pragma once

#include <cstdint>
#include <vector>

#include "nn/events.hpp"
#include "nn/open_set.hpp"

// Made-up inputs with a network's answers to them, by which a kit checks itself. The networks run here as plain loops
// in double precision, so that an export needs no device.
namespace tessera::nn {

/// A wearer who stands, falls and lies still, under the default event rule.
struct FallsTestVector {
  explicit FallsTestVector(const LstmModel& model);

  Recording recording;
  Findings findings;
};

/// Waves of several lengths.
struct ClassifyTestVector {
  explicit ClassifyTestVector(const Classifier& classifier);

  std::vector<std::uint8_t> pixels;
  Prediction prediction;
};

}  // namespace tessera::nn
