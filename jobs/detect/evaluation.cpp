#include "jobs/detect/evaluation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/images/image_file.hpp"
#include "team/gather.hpp"

namespace tessera::detect {
namespace {

/// From the header. Nothing for an image that cannot be read, which the search will list as skipped.
std::optional<ImageSize> size_of(const io::ImageSet& images, Index image) {
  if (const auto& frames = images.part_of(image).frames; frames.is_video()) return frames.layout.size;
  try {
    return io::read_image_layout(images.file(image)).size;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::string list_of(const std::set<std::string>& names) {
  constexpr Index max_listed = 100;
  const Index left_out = std::max<Index>(0, std::ssize(names) - max_listed);
  return fmt::format("{}{}", fmt::join(names.begin(), std::prev(names.end(), left_out), ", "),
                     left_out > 0 ? fmt::format(" and {} more", left_out) : "");
}

/// The classes of all the annotations count, since the few images of one task may well show none that is sought.
void require_a_common_class(const Path& path, io::Annotations& annotations, std::span<const dpm::Target> targets) {
  std::set<std::string> sought;
  for (const auto& target : targets) sought.insert(io::common_class_name(target.model.object_class));
  const auto& annotated = annotations.classes(sought);
  if (annotated.empty() || std::ranges::any_of(sought, [&](const auto& name) { return annotated.contains(name); }))
    return;
  throw InputError(
      fmt::format("{}: has no class in common with the models: it annotates {}, and they find {}; give a class the "
                  "same name on both sides",
                  path.string(), list_of(annotated), list_of(sought)));
}

}  // namespace

Truth::Truth(const Path& path, const io::ImageSet& images, std::span<const Index> own,
             std::span<const dpm::Target> targets, Team& team) {
  io::Annotations annotations(path);
  std::vector<std::string> names;
  for (Index image = 0; image < images.size(); ++image) names.push_back(images.name(image));
  const auto entries = annotations.match(names);
  annotated_ = images.size() - std::ranges::count(entries, -1);
  if (annotated_ == 0) {
    throw InputError(fmt::format("{}: annotates none of the images, which are matched by folder and stem, such as {}",
                                 path.string(), names.front()));
  }
  if (annotated_ < images.size()) {
    warnings_.push_back(fmt::format("{}: has nothing on {} of the {} images, such as {}; they are not evaluated",
                                    path.string(), images.size() - annotated_, images.size(),
                                    names[std::ranges::find(entries, -1) - entries.begin()]));
  }
  for (const Index image : own) {
    if (entries[image] < 0) continue;
    objects_[image] =
        with_prefix(names[image], [&] { return annotations.objects(entries[image], size_of(images, image)); });
  }
  team.agree();
  require_a_common_class(path, annotations, targets);

  for (const Index entry : entries) image_ids_.push_back(entry < 0 ? "" : annotations.image_id(entry));
  for (const auto& target : targets)
    category_ids_.push_back(annotations.category_id(io::common_class_name(target.model.object_class)));
}

void Truth::add_coco_ids(engine::Result& file) const {
  if (std::ranges::all_of(image_ids_, &std::string::empty)) return;
  file.add({"coco/image_id", {{"images", std::ssize(image_ids_)}}, "id in the annotations, as JSON; may be empty", ""},
           image_ids_);
  file.add({"coco/category_id",
            {{"classes", std::ssize(category_ids_)}},
            "id in the annotations, as JSON; may be empty",
            ""},
           category_ids_);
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
