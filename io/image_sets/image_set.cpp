#include "io/image_sets/image_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/folders.hpp"
#include "base/text.hpp"
#include "io/image_sets/image_list.hpp"
#include "io/images/frame_files.hpp"
#include "io/images/image_file.hpp"
#include "team/team.hpp"

namespace tessera::io {
namespace {

PathList files_of(const Path& input, Folders folders) {
  if (folders == Folders::any_depth && is_folder(input)) {
    if (auto images = list_below(input, has_image_extension); !images.empty()) return images;
  }
  if (names_a_set(input)) return list_frames(input);
  if (is_image_list(input)) return read_image_list(input);
  File::open_input(input);
  return std::vector{input};
}

}  // namespace

std::vector<Path> image_set_files(std::span<const Path> inputs, Folders folders) {
  PathList files;
  for (const auto& input : inputs) {
    if (is_image_list(input) && !names_a_set(input)) files.push_back(input);
    files.append(files_of(input, folders));
  }
  return files;
}

std::pair<Path, std::optional<Index>> file_and_frame(const std::string& image) {
  constexpr std::string_view mark = ": frame ";
  const auto at = image.rfind(mark);
  const auto frame = at == std::string::npos ? std::nullopt : parse_integer(image.substr(at + mark.size()));
  return {frame ? image.substr(0, at) : image, frame};
}

std::string stem_of(const std::string& name) {
  const auto [file, frame] = file_and_frame(name);
  return file.stem().string() + (frame ? fmt::format("_{:06}", *frame) : "");
}

ImageSet::ImageSet(std::span<const Path> inputs, Team& team, Folders folders) {
  PathList files;
  if (team.is_first()) {
    for (const auto& input : inputs) files.append(files_of(input, folders));
  }
  files.broadcast(team);
  Frames stills;
  for (const auto& file : files) {
    if (!has_video_extension(file)) {
      stills.images.push_back(file);
      continue;
    }
    add(std::exchange(stills, {}));
    add(find_frames(file, team));
  }
  add(std::move(stills));
  // A bad image of a set is skipped. One that is the whole input is refused.
  if (size() == 1 && !parts_.front().frames.is_video()) read_image_layout(file(0));
}

ImageSet::ImageSet(PathList images) {
  Frames stills;
  stills.images = std::move(images);
  add(std::move(stills));
}

void ImageSet::add(Frames frames) {
  const Index first = size();
  if (frames.count() > 0) parts_.push_back({std::move(frames), first, first == 0 ? 0 : file_number(first - 1) + 1});
}

const ImageSet::Part& ImageSet::part_of(Index image) const {
  return *std::prev(std::ranges::upper_bound(parts_, image, {}, &Part::first));
}

std::string ImageSet::name(Index image) const {
  const auto& [frames, first, first_file] = part_of(image);
  return frames.name(image - first);
}

Path ImageSet::file(Index image) const {
  const auto& [frames, first, first_file] = part_of(image);
  return frames.is_video() ? frames.input : frames.images[image - first];
}

Index ImageSet::file_number(Index image) const {
  const auto& [frames, first, first_file] = part_of(image);
  return frames.is_video() ? first_file : first_file + image - first;
}

std::vector<std::string> ImageSet::warnings() const {
  std::vector<std::string> warnings;
  for (const auto& part : parts_) std::ranges::copy(part.frames.warnings, std::back_inserter(warnings));
  return warnings;
}

Index ImageSet::memory_bytes() const {
  Index bytes = 0;
  for (const auto& part : parts_) bytes += part.frames.images.memory_bytes();
  return bytes;
}

}  // namespace tessera::io
