#include <fmt/core.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "io/annotations/annotations.hpp"

namespace tessera::io {
namespace {

/// As LabelImg, Darknet, Roboflow and Ultralytics call them.
constexpr std::array yolo_names_files{"classes.txt", "obj.names",    "classes.names", "_darknet.labels",
                                      "data.yaml",   "dataset.yaml", "data.yml"};

constexpr Index max_yolo_names_bytes = mebibyte;

void read_listed_names(std::string_view text, detail::YoloClasses& classes) {
  for (const auto line : split_lines(text)) {
    if (trim(line).empty()) continue;
    if (!is_utf8(line)) require_utf8(line, classes.file, line_of(line, text));
    classes.names.emplace(std::ssize(classes.names), trim(line));
  }
}

/// `names` is a list, or a map from numbers.
void read_yaml_names(const std::string& text, detail::YoloClasses& classes) {
  try {
    const auto settings = YAML::Load(text);
    if (!settings.IsMap() || !settings["names"]) return;
    const auto names = settings["names"];
    for (const auto& entry : names) {
      const YAML::Node name = names.IsMap() ? entry.second : static_cast<const YAML::Node&>(entry);
      require_utf8(name.as<std::string>(), classes.file, name.Mark().line + 1);
      if (trim(name.Scalar()).empty())
        throw InputError(fmt::format("{}: line {}: a class has no name", classes.file.string(), name.Mark().line + 1));
      classes.names.emplace(names.IsMap() ? entry.first.as<Index>() : std::ssize(classes.names), name.Scalar());
    }
    classes.has_keypoints = settings["kpt_shape"].IsDefined();
  } catch (const YAML::DeepRecursion&) {
    throw InputError(fmt::format("{}: its lists are nested too deeply", classes.file.string()));
  } catch (const YAML::Exception& error) {
    throw InputError(fmt::format("{}: line {}: cannot read the class names: {}", classes.file.string(),
                                 error.mark.line + 1, error.msg));
  }
}

std::vector<double> numbers_in(std::string_view line) {
  std::string text(line);
  std::ranges::replace(text, '\t', ' ');
  std::vector<double> numbers;
  for (const auto word : split(text, ' ')) {
    if (word.empty()) continue;
    const auto number = parse_real(word);
    if (!number) throw InputError(fmt::format("'{}' is no number", word));
    numbers.push_back(*number);
  }
  return numbers;
}

/// The class, then the centre and the size of a box, or the corners of an outline.
LabelledObject yolo_object(const std::vector<double>& numbers, const detail::YoloClasses& classes, ImageSize size) {
  if (numbers.size() < 5) throw InputError("should read: CLASS X_CENTRE Y_CENTRE WIDTH HEIGHT");
  const auto name = std::ranges::find(classes.names, numbers[0], [](const auto& own) { return double(own.first); });
  if (name == classes.names.end()) {
    throw InputError(fmt::format("{} has no class {}; its {} classes count from 0", classes.file.string(), numbers[0],
                                 classes.names.size()));
  }
  // A confidence or keypoints may follow a box.
  const bool is_box = numbers.size() <= 6 || classes.has_keypoints;
  std::vector values(numbers.begin() + 1, is_box ? numbers.begin() + 5 : numbers.end());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!(values[i] > -1 && values[i] < 2))
      throw InputError(fmt::format("{} is no share of the image's side; YOLO's boxes run from 0 to 1", values[i]));
    values[i] *= static_cast<double>(i % 2 == 0 ? size.columns : size.rows);
  }
  if (!is_box) return detail::labelled(name->second, detail::box_about(values), false);
  const auto box = detail::pascal_box(values[0] - values[2] / 2, values[1] - values[3] / 2, values[0] + values[2] / 2,
                                      values[1] + values[3] / 2);
  return detail::labelled(name->second, box, false);
}

}  // namespace

bool detail::is_yolo_names_file(const Path& path) { return std::ranges::count(yolo_names_files, path.filename()) > 0; }

Path detail::find_yolo_names(const Path& folder) {
  // As far as the root of labels/train/ or train/labels/.
  for (const auto* way : {".", "..", "../.."}) {
    for (const auto* name : yolo_names_files) {
      if (auto file = (folder / way / name).lexically_normal(); is_file(file)) return file;
    }
  }
  return {};
}

detail::YoloClasses detail::read_yolo_names(const Path& folder) {
  YoloClasses classes{find_yolo_names(folder), {}};
  if (classes.file.empty()) {
    throw InputError(
        fmt::format("{}: YOLO's labels need the names of their classes, in a classes.txt, obj.names or data.yaml in "
                    "this folder or one of the two above it",
                    folder.string()));
  }
  const auto text = read_text(classes.file, max_yolo_names_bytes);
  if (has_extension(classes.file, {".yaml", ".yml"})) {
    read_yaml_names(text, classes);
  } else {
    read_listed_names(text, classes);
  }
  if (classes.names.empty()) throw InputError(fmt::format("{}: names no classes", classes.file.string()));
  return classes;
}

detail::ImageLabels detail::parse_yolo_labels(const Path& path, std::string_view text, const YoloClasses& classes,
                                              ImageSize size) {
  ImageLabels labels{.size = size};
  for (Index number = 0; const auto line : split_lines(text)) {
    ++number;
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    labels.objects.push_back(with_prefix(fmt::format("{}: line {}", path.string(), number),
                                         [&] { return yolo_object(numbers_in(line), classes, size); }));
  }
  return labels;
}

}  // namespace tessera::io
