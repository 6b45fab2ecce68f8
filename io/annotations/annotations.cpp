#include "io/annotations/annotations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/folders.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "io/images/image_file.hpp"

namespace tessera::io {
namespace {

struct AnnotationFiles {
  Path root;
  std::vector<Path> files;
};

AnnotationFiles find_annotation_files(const Path& path) {
  if (!is_folder(path)) {
    File::open_input(path);
    if (!has_extension(path, {".json", ".xml", ".txt"})) {
      throw InputError(fmt::format("{}: annotations are a .json, .xml or .txt file, or a folder", path.string()));
    }
    return {path.parent_path(), {path}};
  }
  for (const auto& folder : {path / "Annotations", path / "Annotation", path / "annotations", path}) {
    auto files = is_folder(folder) ? files_below(folder) : std::vector<Path>();
    std::erase_if(files, [](const Path& file) {
      return !has_extension(file, {".xml", ".txt"}) || detail::is_yolo_names_file(file);
    });
    if (!files.empty()) return {folder, files};
  }
  throw InputError(fmt::format("{}: holds no .xml or .txt annotations; for COCO, name the .json file", path.string()));
}

bool is_xml(const Path& file) { return extension_of(file) == ".xml"; }

/// CVAT's root is <annotations>, and VOC's is <annotation>.
bool is_cvat(const Path& file) { return first_bytes(file, 4096).find("<annotations") != std::string::npos; }

/// A line of YOLO's starts with the number of a class, and an image without objects has an empty file.
bool is_yolo(std::string_view text) {
  const auto start = text.find_first_not_of(" \t\r\n");
  return start == text.npos || std::isdigit(static_cast<unsigned char>(text[start])) != 0;
}

void check_size(const Path& file, const detail::ImageLabels& labels, ImageSize size) {
  if (labels.size && *labels.size != size) {
    throw InputError(
        fmt::format("has {} pixels, but {} annotates it as {}", to_text(size), file.string(), to_text(*labels.size)));
  }
  if (labels.size) return;
  for (const auto& [name, object] : labels.objects) {
    if (object.box.x1 <= static_cast<double>(size.columns + 1) && object.box.y1 <= static_cast<double>(size.rows + 1))
      continue;
    throw InputError(fmt::format("has {} pixels, but {} puts a '{}' at ({}, {}); is it for a larger image?",
                                 to_text(size), file.string(), name, object.box.x1, object.box.y1));
  }
}

}  // namespace

std::string common_class_name(std::string_view name) {
  static const std::map<std::string, std::string> others = {{"inriaperson", "person"},
                                                            {"airplane", "aeroplane"},
                                                            {"motorcycle", "motorbike"},
                                                            {"couch", "sofa"},
                                                            {"tv", "tvmonitor"}};
  auto common = lower_case(trim(name));
  constexpr std::string_view no_break_space = "\u00A0";
  for (auto at = common.find(no_break_space); at != std::string::npos; at = common.find(no_break_space, at))
    common.erase(at, no_break_space.size());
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

learn::Box detail::pascal_box(double left, double top, double right, double bottom) {
  return {left + 1, top + 1, right, bottom};
}

learn::Box detail::box_about(std::span<const double> points) {
  if (points.size() < 4 || points.size() % 2 != 0)
    throw InputError("an outline should be two or more pairs of x and y");
  std::array low{points[0], points[1]};
  auto high = low;
  for (std::size_t i = 0; i < points.size(); ++i) {
    low[i % 2] = std::min(low[i % 2], points[i]);
    high[i % 2] = std::max(high[i % 2], points[i]);
  }
  return pascal_box(low[0], low[1], high[0], high[1]);
}

std::optional<ImageSize> detail::stated_size(std::optional<double> width, std::optional<double> height) {
  const auto is_stated = [](std::optional<double> side) { return side && *side >= 1 && *side < 1e9; };
  if (!is_stated(width) || !is_stated(height)) return std::nullopt;
  return ImageSize{std::lround(*height), std::lround(*width)};
}

std::vector<Path> Annotations::files(const Path& path) {
  auto files = find_annotation_files(path).files;
  std::set<Path> folders;
  for (const auto& file : files) {
    if (extension_of(file) == ".txt") folders.insert(folder_of(file));
  }
  std::set<Path> names;
  for (const auto& folder : folders) names.insert(detail::find_yolo_names(folder));
  names.erase(Path());
  files.insert(files.end(), names.begin(), names.end());
  return files;
}

Annotations::Annotations(const Path& path) {
  const auto [root, found] = find_annotation_files(path);
  // XML wins where a tool has saved both kinds.
  std::set<Path> in_xml;
  for (const auto& file : found) {
    if (is_xml(file)) in_xml.insert(Path(file).replace_extension());
  }
  for (const auto& file : found) {
    if (extension_of(file) == ".json") {
      add(detail::read_coco(file));
    } else if (is_xml(file) && (in_xml.size() == 1 || file.stem() == "annotations") && is_cvat(file)) {
      add(detail::read_cvat(file));
    } else if (is_xml(file) || !in_xml.contains(Path(file).replace_extension())) {
      entries_.push_back({file, root.empty() ? file : file.lexically_relative(root)});
    }
  }
}

void Annotations::add(detail::Catalogue catalogue) {
  for (const auto& [name, id] : catalogue.classes) classes_.insert(name);
  category_ids_.merge(catalogue.classes);
  std::ranges::move(catalogue.images, std::back_inserter(entries_));
}

detail::ImageLabels Annotations::read(const Path& file, ImageSize size) {
  if (is_xml(file)) return detail::read_voc_xml(file);
  const auto text = read_text(file, detail::max_annotation_bytes);
  if (!is_yolo(text)) return detail::parse_pascal_text(file, text);
  const auto folder = folder_of(file);
  if (!yolo_classes_.contains(folder)) {
    const auto& added = yolo_classes_.emplace(folder, detail::read_yolo_names(folder)).first->second;
    for (const auto& [number, name] : added.names) classes_.insert(common_class_name(name));
  }
  return detail::parse_yolo_labels(file, text, yolo_classes_.at(folder), size);
}

std::vector<LabelledObject> Annotations::objects(Index entry, std::optional<ImageSize> size) {
  const auto& image = entries_[entry];
  auto labels = image.labels ? *image.labels : read(image.file, size.value_or(ImageSize{1, 1}));
  if (size) check_size(image.file, labels, *size);
  for (const auto& object : labels.objects) classes_.insert(object.object_class);
  return std::move(labels.objects);
}

const std::set<std::string>& Annotations::classes(const std::set<std::string>& sought) {
  const auto is_known = [&](const std::string& name) { return classes_.contains(name); };
  for (Index entry = 0; entry < std::ssize(entries_) && std::ranges::none_of(sought, is_known); ++entry) {
    try {
      objects(entry, std::nullopt);
    } catch (const InputError&) {
      // A folder may hold lists and notes too. A damaged file is refused once an image needs it.
    }
  }
  return classes_;
}

std::string Annotations::category_id(const std::string& object_class) const {
  const auto found = category_ids_.find(object_class);
  return found == category_ids_.end() ? "" : found->second;
}

}  // namespace tessera::io
