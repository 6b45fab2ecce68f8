#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "io/annotations/annotations.hpp"

namespace tessera::io {
namespace {

/// In lower case and without blanks, of which the format makes nothing.
std::string squeezed(std::string_view line) {
  auto text = lower_case(line);
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t'; });
  return text;
}

/// boundingboxforobject1"paspersonwalking"(xmin,ymin)-(xmax,ymax):(160,182)-(302,431)
LabelledObject object_in(std::string_view line) {
  const auto quoted = split(line, '"');
  const auto brackets = split(line.substr(line.rfind(':') + 1), '(');
  std::vector<double> sides;
  for (const auto corner : std::span(brackets).subspan(1)) {
    if (corner.find(')') == corner.npos) continue;
    for (const auto word : split(corner.substr(0, corner.find(')')), ',')) {
      if (const auto number = parse_real(word)) sides.push_back(*number);
    }
  }
  if (quoted.size() != 3 || sides.size() != 4) {
    throw InputError("should read: Bounding box for object N \"LABEL\" (Xmin, Ymin) - (Xmax, Ymax) : (X, Y) - (X, Y)");
  }
  // VOC 2005 and 2006 spell the view and the flags into the label: PAScarLeftTruncDifficult.
  auto label = quoted[1];
  const bool difficult = label.ends_with("difficult");
  if (label.starts_with("pas")) {
    label.remove_prefix(3);
    for (const std::string_view ending : {"difficult", "trunc", "frontal", "rear", "left", "right", "side"}) {
      if (label.ends_with(ending)) label.remove_suffix(ending.size());
    }
    if (label.starts_with("person")) label = "person";
  }
  return detail::labelled(label, {sides[0], sides[1], sides[2], sides[3]}, difficult);
}

/// imagesize(xxyxc):559x536x3
std::optional<ImageSize> size_in(std::string_view line) {
  const auto sides = split(line.substr(line.rfind(':') + 1), 'x');
  return sides.size() < 2 ? std::nullopt : detail::stated_size(parse_real(sides[0]), parse_real(sides[1]));
}

}  // namespace

detail::ImageLabels detail::parse_pascal_text(const Path& path, std::string_view text) {
  constexpr std::string_view count_key = "objectswithgroundtruth:";
  std::vector<LabelledObject> objects;
  std::optional<ImageSize> size;
  std::optional<Index> announced;
  bool names_an_image = false;
  for (Index number = 1; const auto raw : split_lines(text)) {
    const auto line = squeezed(raw);
    names_an_image = names_an_image || line.starts_with("imagefilename:");
    if (line.starts_with(count_key)) {
      announced = parse_integer(std::string_view(line).substr(count_key.size(), line.find('{') - count_key.size()));
    } else if (line.starts_with("imagesize")) {
      size = size_in(line);
    } else if (line.starts_with("boundingboxforobject")) {
      require_utf8(raw, path, number);
      objects.push_back(
          with_prefix(fmt::format("{}: line {}", path.string(), number), [&] { return object_in(line); }));
    }
    ++number;
  }
  if (objects.empty() && !announced && !names_an_image) {
    throw InputError(
        fmt::format("{}: is no PASCAL annotation: it has no line 'Bounding box for object'", path.string()));
  }
  if (announced && *announced != std::ssize(objects)) {
    throw InputError(
        fmt::format("{}: announces {} objects, but has boxes for {}", path.string(), *announced, objects.size()));
  }
  return {objects, size};
}

}  // namespace tessera::io
