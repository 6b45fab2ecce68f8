#include "jobs/neural/batcher.hpp"

#include <fmt/core.h>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "nn/calibration.hpp"
#include "nn/texture.hpp"
#include "team/team.hpp"

namespace tessera {
namespace {

/// The class that has the name of the image's folder, or -1.
Index true_class(const Path& image, const std::vector<std::string>& classes) {
  const auto found = std::ranges::find(classes, absolute(image).lexically_normal().parent_path().filename().string());
  return found == classes.end() ? -1 : found - classes.begin();
}

}  // namespace

Batcher::Batcher(const Task& task, const io::ImageSet& set, nn::Classifier classifier, engine::Device& device,
                 nn::Cnn& cnn, Index memory_bytes)
    : classifier(std::move(classifier)),
      set_(set),
      device_(device),
      cnn_(cnn),
      memory_bytes_(memory_bytes),
      has_truth_(task.parameters.get<bool>("truth")),
      score_(static_cast<nn::Score>(std::ranges::find(nn::score_names, task.parameters.get<std::string>("score")) -
                                    nn::score_names.begin())),
      judge_(this->classifier, task.parameters.get<Index>("passes"), task.parameters.get<Index>("seed")) {
  // The rows, then their single-precision form and the result's copy of it. Decoding and the network need the rest.
  if (const Index needed = 4 * bytes_of<double>(2 * set.size() * width()); needed > memory_bytes) {
    throw InputError(
        fmt::format("{} images of {} classes need --memory {}M; give that, or split them among the tasks of a campaign",
                    set.size(), this->classifier.classes.size(), divide_up(needed, mebibyte)));
  }
  rows_.resize(set.size() * width());
  if (const auto keep = task.parameters.find<double>("keep_known"))
    this->classifier.thresholds = find_thresholds(this->classifier, *keep);
  weights_.upload(device, cnn.pack(this->classifier.network));
}

void Batcher::add(Index image, const std::vector<std::uint8_t>& picture, nn::Texture texture, Timers& timers) {
  images_.push_back(image);
  textures_.push_back(texture);
  pixels_.insert(pixels_.end(), picture.begin(), picture.end());
  const Index ideal = engine::Device::is_gpu() ? 1024 : Index{64} * device_.threads();
  if (std::ssize(images_) >= ideal || std::ssize(pixels_) > memory_bytes_ / 8) flush(timers);
}

void Batcher::flush(Timers& timers) {
  const Timers::Busy busy(timers, Activity::compute);
  const Stopwatch network;
  device_.upload(nn::at_least(on_device_, std::ssize(pixels_)), pixels_.data(), std::ssize(pixels_));
  const auto hidden = cnn_.hidden(weights_.data(), on_device_.data(), std::ssize(images_),
                                  (engine::Device::is_gpu() ? device_.spare_bytes() : memory_bytes_) / 2);
  network_seconds += network.seconds();
  auto verdicts = judge_.judge(hidden, device_.threads());
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    auto& verdict = verdicts[i];
    verdict.is_featureless = nn::is_featureless(classifier, verdict.best, textures_[i]);
    double* const row = &rows_[images_[i] * width()];
    row[one_based_class] = static_cast<double>(verdict.predicted(score_) + 1);
    row[is_known] = verdict.is_known(score_, classifier.thresholds) ? 1 : 0;
    row[known_score] = verdict.known_score(score_);
    std::ranges::copy(verdict.probabilities, row + probabilities);
    if (has_truth_) tally.add(verdict, classifier.thresholds, true_class(set_.name(images_[i]), classifier.classes));
  }
  images_.clear();
  textures_.clear();
  pixels_.clear();
}

Json Batcher::record(engine::Result& file, Team& team) {
  team.sum(std::span(rows_));
  std::vector<Index> predicted;
  std::vector<Index> labels;
  std::vector<float> scores;
  std::vector<float> all;
  for (auto row = rows_.begin(); row != rows_.end(); row += width()) {
    const bool was_read = predicted.emplace_back(static_cast<Index>(row[one_based_class]) - 1) >= 0;
    if (!was_read) std::fill(row + known_score, row + width(), NAN);
    labels.push_back(row[is_known] == 1 ? predicted.back() : -1);
    scores.push_back(static_cast<float>(row[known_score]));
    all.insert(all.end(), row + probabilities, row + width());
  }
  const Dimension image{"images", set_.size()};
  const auto classes = file.add_names("classes", classifier.classes, "name of the class");
  file.add({"probability", {image, classes}, "softmax with no dropout"}, all);
  file.add({"predicted", {image}, "index into /classes of the best known class; -1 for a skipped image", ""},
           predicted);
  file.add({"known_score", {image}, "higher is more surely of a known class"}, scores);
  file.add({"label", {image}, "as /predicted, or -1 if the image is rejected", ""}, labels);
  std::map<Index, Index> counts;
  for (const Index label : labels) ++counts[label];
  Json fields{{"rejected", counts[-1] - std::ranges::count(predicted, -1)}};
  for (Index label = 0; const auto& name : classifier.classes)
    fields["classes"].push_back({{"name", name}, {"images", counts[label++]}});
  return fields;
}

}  // namespace tessera
