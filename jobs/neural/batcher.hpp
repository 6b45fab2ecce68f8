#pragma once

#include <vector>
#include "base/job.hpp"
#include "io/image_sets/image_set.hpp"
#include "jobs/neural/open_set_tally.hpp"
#include "nn/cnn.hpp"

namespace tessera {

/// One rank's way from pictures to rows.
class Batcher {
 public:
  Batcher(const Task& task, const io::ImageSet& set, nn::Classifier classifier, engine::Device& device, nn::Cnn& cnn,
          Index memory_bytes);
  void add(Index image, const std::vector<std::uint8_t>& picture, nn::Texture texture, Timers& timers);
  void flush(Timers& timers);

  /// Collective. Adds the datasets, and returns the summary's `classes` and `rejected`.
  Json record(engine::Result& file, Team& team);

  nn::Classifier classifier;
  OpenSetTally tally;
  double network_seconds = 0;

 private:
  /// The columns of a row, which stays zero on the ranks that do not own its image.
  enum : Index { one_based_class, is_known, known_score, probabilities };
  [[nodiscard]] Index width() const { return probabilities + std::ssize(classifier.classes); }

  const io::ImageSet& set_;
  engine::Device& device_;
  nn::Cnn& cnn_;
  Index memory_bytes_;
  bool has_truth_;
  nn::Score score_;
  nn::Judge judge_;
  std::vector<double> rows_;
  std::vector<Index> images_;
  std::vector<nn::Texture> textures_;
  std::vector<std::uint8_t> pixels_;
  engine::Buffer<float> weights_{"nn::weights"};
  engine::Buffer<std::uint8_t> on_device_{"nn::pictures"};
};

}  // namespace tessera
