#include "jobs/neural/checkpoint_format.hpp"

#include <algorithm>

namespace tessera {
namespace {

/// A checkpoint is this, the history, four arrays of weights, and a hash of all those.
struct Head {
  campaign::Hash fingerprint;
  Index steps;
  double epoch_loss;
  Index epochs;
  Index weights;
};

template <class T>
std::string_view bytes_in(const T* values, std::size_t count = 1) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

template <class T>
void take(std::string_view& bytes, T* values, std::size_t count = 1) {
  std::copy_n(bytes.begin(), count * sizeof(T), reinterpret_cast<char*>(values));
  bytes.remove_prefix(count * sizeof(T));
}

bool describes(const Head& head, Index body_bytes) {
  const auto is_count = [&](Index count) { return count >= 0 && count <= body_bytes; };
  return is_count(head.epochs) && is_count(head.weights) && head.steps >= head.epochs &&
         bytes_of<nn::Epoch>(head.epochs) + 4 * bytes_of<float>(head.weights) == body_bytes;
}

}  // namespace

std::string encode_checkpoint(campaign::Hash fingerprint, const nn::TrainingState& state) {
  const Head head{fingerprint, state.steps, state.epoch_loss, std::ssize(state.history), std::ssize(state.weights)};
  std::string bytes(bytes_in(&head));
  bytes += bytes_in(state.history.data(), state.history.size());
  for (const auto* array : {&state.weights, &state.means, &state.squares, &state.best_weights})
    bytes += bytes_in(array->data(), array->size());
  const auto hash = campaign::hash_of(bytes);
  bytes += bytes_in(&hash);
  return bytes;
}

std::optional<nn::TrainingState> decode_checkpoint(campaign::Hash fingerprint, std::string_view bytes) {
  if (bytes.size() < sizeof(Head) + sizeof(campaign::Hash)) return std::nullopt;
  auto body = bytes.substr(0, bytes.size() - sizeof(campaign::Hash));
  if (const auto hash = campaign::hash_of(body); !bytes.ends_with(bytes_in(&hash))) return std::nullopt;
  Head head{};
  take(body, &head);
  if (head.fingerprint != fingerprint || !describes(head, std::ssize(body))) return std::nullopt;
  nn::TrainingState state{head.steps, head.epoch_loss, std::vector<nn::Epoch>(head.epochs)};
  take(body, state.history.data(), head.epochs);
  for (auto* array : {&state.weights, &state.means, &state.squares, &state.best_weights}) {
    array->resize(head.weights);
    take(body, array->data(), head.weights);
  }
  return state;
}

}  // namespace tessera
