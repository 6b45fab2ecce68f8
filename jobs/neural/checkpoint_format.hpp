#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "campaign/hash.hpp"
#include "nn/trainer.hpp"

namespace tessera {

/// The bytes of a checkpoint's file. `fingerprint` stands for the job, its parameters and its inputs.
std::string encode_checkpoint(campaign::Hash fingerprint, const nn::TrainingState& state);

/// Nothing if the bytes are damaged, or are of another training.
std::optional<nn::TrainingState> decode_checkpoint(campaign::Hash fingerprint, std::string_view bytes);

}  // namespace tessera
