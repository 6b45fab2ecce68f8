#include "io/recordings/recording_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/folders.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"

namespace tessera::io {
namespace {

constexpr auto sisfall_labels = "SisFall_enhanced";

bool is_among_labels(const Path& path) { return std::ranges::find(path, sisfall_labels) != path.end(); }

std::vector<Path> tables_below(const Path& folder) {
  auto files = files_below(folder);
  std::erase_if(files, [](const Path& path) {
    return !has_extension(path, {".txt", ".csv", ".tsv"}) ||
           lower_case(path.stem().string()).find("readme") != std::string::npos;
  });
  return files;
}

/// How many of their last folders two files share.
Index likeness(const Path& one, const Path& other) {
  Index count = 0;
  for (auto a = one.parent_path(), b = other.parent_path(); a.has_filename() && a.filename() == b.filename(); ++count) {
    a = a.parent_path();
    b = b.parent_path();
  }
  return count;
}

}  // namespace

std::vector<RecordingSource> find_recordings(std::span<const Path> inputs) {
  std::vector<RecordingSource> recordings;
  for (const auto& input : inputs) {
    if (!is_folder(input)) {
      File::open_input(input);
      recordings.push_back({input});
      continue;
    }
    auto files = tables_below(input);
    std::erase_if(files, [&](const Path& path) { return is_among_labels(path.lexically_relative(input)); });
    if (files.empty()) throw InputError(fmt::format("{}: holds no .txt, .csv or .tsv recording", input.string()));
    for (auto& file : files) recordings.push_back({std::move(file)});
  }
  return recordings;
}

void find_labels(std::span<RecordingSource> recordings, const Path& folder) {
  const bool has_own_folder = is_folder(folder / sisfall_labels);
  std::map<Path, std::vector<Path>> by_stem;
  for (auto& file : tables_below(has_own_folder ? folder / sisfall_labels : folder))
    by_stem[file.stem()].push_back(std::move(file));
  for (auto& [path, labels] : recordings) {
    const auto& namesakes = by_stem[path.stem()];
    const auto is_itself = [&path = path](const Path& other) {
      std::error_code ignored;
      return path == other || equivalent(path, other, ignored);
    };
    const bool has_column = namesakes.empty() || std::ranges::any_of(namesakes, is_itself);
    labels = has_column ? path : *std::ranges::max_element(namesakes, {}, [&path = path](const Path& other) {
      return likeness(path, other);
    });
  }
}

std::string subject_of(const Path& recording, const Path& root) {
  const auto folder = recording.lexically_relative(root).parent_path().filename();
  return folder.empty() || folder == "SisFall_dataset" ? recording.stem() : folder;
}

std::vector<Path> files_of(std::span<const RecordingSource> recordings) {
  std::vector<Path> files;
  for (const auto& [path, labels] : recordings) {
    files.push_back(path);
    if (!labels.empty() && labels != path) files.push_back(labels);
  }
  return files;
}

}  // namespace tessera::io
