#include "jobs/neural/training_pictures.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "jobs/class_folders.hpp"
#include "jobs/image_stream.hpp"
#include "jobs/named_files.hpp"
#include "jobs/neural/pictures.hpp"
#include "nn/calibration.hpp"

namespace tessera {
namespace {

/// The unknown images come last, as one more class than there are names.
ClassFolders with_unknown_images(const Task& task) {
  const auto unknown = file_in(task, "unknown");
  ClassFolders folders(task.inputs.front(), unknown);
  if (unknown.empty()) return folders;
  const auto images = images_below(unknown);
  if (images.empty()) throw InputError(fmt::format("--unknown: {} holds no images", unknown.string()));
  folders.images.append(images);
  folders.classes.resize(folders.images.size(), std::ssize(folders.names));
  return folders;
}

void require_room(const Task& task, Index images, const nn::CnnShape& shape, Index memory_bytes) {
  const Index needed_bytes = 4 * images * shape.values_at(0) + bytes_of<double>(2 * shape.hidden * shape.hidden);
  if (needed_bytes <= memory_bytes) return;
  throw InputError(fmt::format("{}: training on {} images needs --memory {}M, or a smaller --side{}",
                               task.inputs.front().string(), images, divide_up(needed_bytes, mebibyte),
                               shape.depth == 1 ? "" : ", or --grey"));
}

struct ClassCount {
  Index images = 0;
  Index in_colour = 0;

  /// A stray colour image in a grey set would teach the network nothing of colour.
  [[nodiscard]] bool needs_colour() const { return 10 * in_colour >= images; }
};

}  // namespace

std::vector<Path> training_images(const Task& task) { return with_unknown_images(task).images; }

nn::PictureSet read_training_pictures(const Task& task, nn::Trainer& trainer, const nn::Session& session,
                                      engine::Result& file, Json& summary) {
  const auto& parameters = task.parameters;
  const auto folders = with_unknown_images(task);
  nn::PictureSet all{folders.names,
                     {std::ssize(folders.names), parameters.get<Index>("side"), parameters.get<Index>("hidden")}};
  auto& shape = all.shape;
  const Index pixels = shape.side * shape.side;
  require_room(task, std::ssize(folders.images), shape, session.memory_bytes);

  auto alone = trainer.team.alone();
  const io::ImageSet set(folders.images);
  const bool stays_grey = parameters.get<bool>("grey");
  std::vector<std::vector<std::uint8_t>> pictures;
  std::vector<Index> classes;
  std::vector<ClassCount> counts(shape.classes + 1);
  const auto report = stream_images(
      set, set.share(0, 1),
      {alone, session.timers, session.progress, "read", trainer.device.threads(), session.memory_bytes / 4},
      [&](Index image, const Image& decoded) {
        const auto picture = square_picture(decoded, shape.side, stays_grey ? 1 : decoded.layout.channels);
        return [&, own = folders.classes[image], picture, in_colour = has_colour(picture, pixels)] {
          pictures.push_back(picture);
          classes.push_back(own);
          ++counts[own].images;
          counts[own].in_colour += in_colour ? 1 : 0;
        };
      });
  const Index unknown_images = counts.back().images;
  counts.pop_back();
  if (const auto fewest = std::ranges::min_element(counts, {}, &ClassCount::images); fewest->images < 2) {
    const Index own = fewest - counts.begin();
    const auto& bad = *std::ranges::find(report.skipped.reasons(), own,
                                         [&](const auto& skipped) { return folders.classes[skipped.first]; });
    throw InputError(
        fmt::format("the class {} has fewer than 2 images that can be read; {}", folders.names[own], bad.second));
  }
  if (std::ranges::any_of(counts, &ClassCount::needs_colour)) shape.depth = nn::colours;
  require_room(task, std::ssize(pictures), shape, session.memory_bytes);

  const auto is_held_out = nn::choose_held_out(std::span(classes).first(classes.size() - unknown_images),
                                               parameters.get<double>("validation"), parameters.get<Index>("seed"));
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    auto& split = i >= is_held_out.size() ? all.unknown : is_held_out[i] ? all.held_out : all.training;
    const auto picture = at_depth(std::move(pictures[i]), pixels, shape.depth);
    split.pixels.insert(split.pixels.end(), picture.begin(), picture.end());
    split.classes.push_back(classes[i]);
  }
  summary = record_images(file, set, report);
  for (auto count = counts.begin(); const auto& name : folders.names)
    summary["classes"].push_back({{"name", name}, {"images", count++->images}});
  return all;
}

}  // namespace tessera
