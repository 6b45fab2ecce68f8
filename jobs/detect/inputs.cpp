#include "jobs/detect/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/matrix.hpp"
#include "io/annotations/annotations.hpp"
#include "io/images/image_file.hpp"
#include "jobs/summary_fields.hpp"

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
void require_a_common_class(const Path& path, io::Annotations& annotations, const std::set<std::string>& sought,
                            bool is_training) {
  const auto& annotated = annotations.classes(sought);
  if (annotated.empty() || std::ranges::any_of(sought, [&](const auto& name) { return annotated.contains(name); }))
    return;
  if (is_training) {
    throw InputError(fmt::format("{}: has no box of the class '{}', but has {}", path.string(), list_of(sought),
                                 list_of(annotated)));
  }
  throw InputError(
      fmt::format("{}: has no class in common with the models: it annotates {}, and they find {}; give a class the "
                  "same name on both sides",
                  path.string(), list_of(annotated), list_of(sought)));
}

Annotated read_classes(Team& team, const Path& path, const io::ImageSet& images, std::span<const Index> own,
                       std::vector<std::string> classes, bool is_training) {
  Annotated found;
  if (path.empty()) return found;
  io::Annotations annotations(path);
  std::vector<std::string> names;
  for (Index image = 0; image < images.size(); ++image) names.push_back(images.name(image));
  const auto entries = annotations.match(names);
  found.images = images.size() - std::ranges::count(entries, -1);
  if (found.images == 0) {
    throw InputError(fmt::format("{}: annotates none of the images, which are matched by folder and stem, such as {}",
                                 path.string(), names.front()));
  }
  if (found.images < images.size()) {
    found.warnings.push_back(fmt::format("{}: has nothing on {} of the {} images, such as {}; they are not {}",
                                         path.string(), images.size() - found.images, images.size(),
                                         names[std::ranges::find(entries, -1) - entries.begin()],
                                         is_training ? "used" : "evaluated"));
  }
  for (auto& name : classes) name = io::common_class_name(name);
  for (const Index image : own) {
    if (entries[image] < 0) continue;
    const auto objects =
        with_prefix(names[image], [&] { return annotations.objects(entries[image], size_of(images, image)); });
    for (const auto& wanted : classes) {
      auto& of_class = found.truth[image].emplace_back();
      for (const auto& [object_class, object] : objects) {
        if (object_class == wanted) of_class.push_back(object);
      }
    }
  }
  team.agree();
  require_a_common_class(path, annotations, {classes.begin(), classes.end()}, is_training);

  for (const Index entry : entries) found.image_ids.push_back(entry < 0 ? "" : annotations.image_id(entry));
  for (const auto& name : classes) found.category_ids.push_back(annotations.category_id(name));
  return found;
}

}  // namespace

Schema images_and_classes() {
  return {dimension("images", "path of the image"), dimension("classes", "class of a model")};
}

void add_classes(engine::Result& result, std::span<const dpm::Target> targets) {
  std::vector<std::string> names;
  for (const auto& target : targets) names.push_back(target.model.name);
  result.add("classes", names);
}

dpm::ImagePass passes_over(ImageSource& images, int threads) {
  images.bytes_to_read = [](const ImageLayout& layout) {
    return layout.bytes() + std::max(layout.bytes(), 3 * layout.size.pixels());
  };
  return [&images, threads](std::vector<Index> own, std::string label) {
    images.own = std::move(own);
    auto source = images.prepared(std::move(label), [](Index, const Image& image) { return dpm::to_planar(image); });
    // Cores take far longer to score an image than to decode it. A GPU does not.
    source.reading.readers =
        engine::Device::is_gpu() ? std::clamp(threads - 2, 1, 8) : static_cast<int>(divide_up(threads, 8));
    return source;
  };
}

Annotated read_annotations(Team& team, const Path& path, const io::ImageSet& images, std::span<const Index> own,
                           std::span<const dpm::Target> targets) {
  std::vector<std::string> classes;
  for (const auto& target : targets) classes.push_back(target.model.object_class);
  return read_classes(team, path, images, own, std::move(classes), false);
}

Annotated read_annotations(Team& team, const Path& path, const io::ImageSet& images, const std::string& object_class) {
  return read_classes(team, path, images, first_indices(images.size()), {object_class}, true);
}

Json record_search(Run& run, ImageSource& images, dpm::Precision precision, const std::vector<std::string>& warnings) {
  auto summary = images.record(run.result, run.context.team());
  add_warnings(summary, warnings);
  summary["precision"] = precision == dpm::Precision::fast ? "fast" : "exact";
  return summary;
}

}  // namespace tessera::detect
