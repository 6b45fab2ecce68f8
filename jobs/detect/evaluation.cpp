#include "jobs/detect/evaluation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include "team/gather.hpp"

namespace tessera::detect {

Truth::Truth(const Path& path, const io::ImageSet& images, std::span<const Index> own, Team& team) {
  const io::Annotations annotations(path);
  Index first_without = images.size();
  for (const Index image : own) {
    if (auto objects = annotations.objects_of(images.stem(image))) {
      objects_.emplace(image, std::move(*objects));
    } else {
      first_without = std::min(first_without, image);
    }
  }
  annotated_ = std::ssize(objects_);
  team.sum(std::span(&annotated_, 1));
  first_without = team.min(first_without);
  if (annotated_ == images.size()) return;
  const auto stem = images.stem(first_without);
  if (annotated_ == 0) {
    throw InputError(
        fmt::format("{}: annotates none of the images, which are matched by stem, such as '{}'", path.string(), stem));
  }
  warnings_.push_back(fmt::format("{}: has nothing on {} of the {} images, such as '{}'; they are not evaluated",
                                  path.string(), images.size() - annotated_, images.size(), stem));
}

std::vector<learn::TrueObject> Truth::objects(Index image, const dpm::Model& model) const {
  std::vector<learn::TrueObject> objects;
  if (!has(image)) return objects;
  const auto wanted = io::common_class_name(model.object_class);
  for (const auto& [object_class, object] : objects_.at(image)) {
    if (object_class == wanted) objects.push_back(object);
  }
  return objects;
}

std::vector<learn::Verdict> Judged::add(const dpm::Scan& scan, std::span<const dpm::Detection> detections,
                                        std::span<const learn::TrueObject> truth) {
  objects += std::ranges::count(truth, false, &learn::TrueObject::difficult);
  learn::Matcher matcher(truth);
  std::vector<learn::Verdict> verdicts;
  for (const auto& [candidate, box] : detections) {
    const auto verdict = verdicts.emplace_back(matcher.judge(box));
    if (verdict == learn::Verdict::ignored) continue;
    (verdict == learn::Verdict::true_positive ? hits : misses).push_back(scan.candidates[candidate].score);
  }
  return verdicts;
}

void Judged::add(const Judged& other) {
  objects += other.objects;
  hits.insert(hits.end(), other.hits.begin(), other.hits.end());
  misses.insert(misses.end(), other.misses.begin(), other.misses.end());
}

std::vector<learn::PrecisionRecall> pool_judgements(Team& team, std::span<const Judged> own) {
  std::vector<learn::PrecisionRecall> pooled;
  for (const auto& [objects, hits, misses] : own) {
    auto& all = pooled.emplace_back();
    all.objects = objects;
    team.sum(std::span(&all.objects, 1));
    all.hits = gather_values(team, hits);
    std::ranges::sort(all.hits, std::greater());
    all.misses = learn::count_misses(all.hits, misses);
    team.sum(std::span(all.misses));
  }
  return pooled;
}

double mean_of_known(std::span<const double> values) {
  double sum = 0;
  double count = 0;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    sum += value;
    ++count;
  }
  return count > 0 ? sum / count : NAN;
}

}  // namespace tessera::detect
