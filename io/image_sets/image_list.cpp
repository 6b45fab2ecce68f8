#include "io/image_sets/image_list.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "io/images/image_file.hpp"

namespace tessera::io {
namespace {

constexpr Index max_list_bytes = 1024 * mebibyte;

std::string_view unquoted(std::string_view text) {
  const bool is_quoted = text.size() >= 2 && text.front() == '"' && text.back() == '"';
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

/// VOC's lists for one class follow each name with -1, 0 or 1.
std::string_view without_label(std::string_view line) {
  const auto blank = line.find_last_of(" \t");
  const bool has_label = blank != std::string_view::npos && parse_integer(line.substr(blank + 1));
  return has_label ? trim(line.substr(0, blank)) : line;
}

/// Stays relative where it can, so that a result names its images as the user would.
Path voc_folder(const Path& list) {
  const auto as_typed = (folder_of(list) / "../../JPEGImages").lexically_normal();
  const auto through_links = folder_of(list) / "../../JPEGImages";
  std::error_code ignored;
  return is_directory(as_typed, ignored) || !is_directory(through_links, ignored) ? as_typed : through_links;
}

Path find_image(std::string_view line, const Path& beside, const Path& voc) {
  const std::string name(unquoted(without_label(line)));
  const auto endings = has_image_extension(name) ? std::vector{""} : std::vector{".jpg", ".jpeg", ".png", ".JPG", ""};
  for (const auto& folder : {voc, beside}) {
    for (const auto* ending : endings) {
      if (auto path = folder / (name + ending); is_file(path)) return path;
    }
  }
  if (auto whole_line = beside / unquoted(line); is_file(whole_line)) return whole_line;
  return has_image_extension(name) ? beside / name : voc / (name + ".jpg");
}

}  // namespace

bool is_image_list(const Path& path) { return has_extension(path, {".txt", ".lst", ".list"}); }

PathList read_image_list(const Path& list) {
  const auto text = read_text(list, max_list_bytes);
  const auto voc = voc_folder(list);
  const FolderListings listings;
  PathList images;
  for (Index number = 0; const auto line : split_lines(text)) {
    ++number;
    const auto entry = trim(line);
    if (entry.empty() || entry.starts_with('#')) continue;
    require_utf8(entry, list, number);
    images.push_back(find_image(entry, list.parent_path(), voc));
  }
  if (images.empty()) throw InputError(fmt::format("{}: names no images", list.string()));
  if (std::none_of(images.begin(), images.end(), [](const Path& image) { return is_file(image); })) {
    throw InputError(fmt::format("{}: none of its {} images exists, such as {}; paths count from the list's folder",
                                 list.string(), images.size(), images.front().string()));
  }
  return images;
}

}  // namespace tessera::io
