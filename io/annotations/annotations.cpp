#include "io/annotations/annotations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/folders.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"

namespace tessera::io {
namespace {

std::vector<Path> files_in(const Path& folder) {
  std::error_code ignored;
  auto files = is_directory(folder, ignored) ? paths_in(folder) : std::vector<Path>();
  std::erase_if(files, [](const Path& file) { return !has_extension(file, {".xml", ".txt"}); });
  return files;
}

}  // namespace

std::string common_class_name(std::string_view name) {
  static const std::map<std::string, std::string> others = {{"inriaperson", "person"},
                                                            {"airplane", "aeroplane"},
                                                            {"motorcycle", "motorbike"},
                                                            {"couch", "sofa"},
                                                            {"tv", "tvmonitor"}};
  auto common = lower_case(trim(name));
  std::erase_if(common, [](char c) { return c == ' ' || c == '_' || c == '-' || c == '/'; });
  if (common.starts_with("pasperson")) return "person";
  const auto other = others.find(common);
  return other == others.end() ? common : other->second;
}

LabelledObject detail::labelled(std::string_view name, const learn::Box& box, bool difficult) {
  if (!std::isfinite(box.area()) || box.width() < 0 || box.height() < 0) {
    throw InputError(fmt::format("the box ({}, {}) - ({}, {}) of a '{}' is inside out or not finite", box.x1, box.y1,
                                 box.x2, box.y2, name));
  }
  return {common_class_name(name), {box, difficult}};
}

std::vector<Path> Annotations::files(const Path& path) {
  std::error_code ignored;
  if (!is_directory(path, ignored)) {
    File::open_input(path);
    if (!has_extension(path, {".json", ".xml", ".txt"})) {
      throw InputError(fmt::format("{}: annotations are a .json, .xml or .txt file, or a folder", path.string()));
    }
    return {path};
  }
  for (const auto& folder : {path / "Annotations", path / "Annotation", path / "annotations", path}) {
    if (auto files = files_in(folder); !files.empty()) return files;
  }
  throw InputError(fmt::format("{}: holds no .xml or .txt annotations; for COCO, name the .json file", path.string()));
}

Annotations::Annotations(const Path& path) {
  // In sorted order, so that XML wins where a tool has saved both kinds.
  for (const auto& file : files(path)) {
    if (extension_of(file) == ".json") {
      from_coco_ = detail::read_coco(file);
    } else {
      files_[file.stem()] = file;
    }
  }
}

std::optional<std::vector<LabelledObject>> Annotations::objects_of(const std::string& stem) const {
  if (const auto found = from_coco_.find(stem); found != from_coco_.end()) return found->second;
  const auto found = files_.find(stem);
  if (found == files_.end()) return std::nullopt;
  const auto& file = found->second;
  return extension_of(file) == ".xml" ? detail::read_voc_xml(file) : detail::read_pascal_text(file);
}

}  // namespace tessera::io
