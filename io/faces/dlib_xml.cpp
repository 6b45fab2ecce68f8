#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "io/faces/labels.hpp"
#include "io/xml/document.hpp"

namespace tessera::io {
namespace {

constexpr Index max_labels_bytes = 256 * mebibyte;

double number_in(pugi::xml_node part, const char* attribute) {
  const std::string_view text = part.attribute(attribute).value();
  const auto number = parse_real(trim(text));
  if (!number) throw InputError(fmt::format("a part's {} is '{:.40}', which is no number", attribute, text));
  return *number;
}

/// Parts are named by their numbers, from 0 or from 1, and count pixels from 0.
faces::Points points_in(pugi::xml_node box) {
  std::map<double, faces::Point> by_name;
  for (const auto part : box.children("part")) {
    const faces::Point point{static_cast<float>(number_in(part, "x")), static_cast<float>(number_in(part, "y"))};
    if (!by_name.emplace(number_in(part, "name"), point).second)
      throw InputError(fmt::format("has two parts named {}", part.attribute("name").value()));
  }
  // 66 of iBUG's 68 would otherwise pass for the other scheme.
  if (by_name.rbegin()->first - by_name.begin()->first + 1 != static_cast<double>(by_name.size()))
    throw InputError(fmt::format("has {} points, whose numbers have gaps", by_name.size()));
  std::vector<faces::Point> points;
  for (const auto& part : by_name) points.push_back(part.second);
  return detail::checked_points(std::move(points));
}

}  // namespace

std::vector<LabelledImage> detail::read_dlib_xml(const Path& path) {
  // dlib declares ISO-8859-1, but writes and opens the bytes of file names as they are.
  const auto document = read_xml(path, max_labels_bytes, pugi::encoding_utf8);
  const auto list = document.child("dataset").child("images");
  if (!list) throw InputError(fmt::format("{}: is not dlib's XML: it has no <dataset> with <images>", path.string()));

  std::vector<LabelledImage> images;
  for (const auto image : list.children("image")) {
    std::string name = image.attribute("file").value();
    std::ranges::replace(name, '\\', '/');
    LabelledImage own{path.parent_path() / name, path, {}};
    for (int number = 1; const auto box : image.children("box")) {
      const auto place = fmt::format("{}: box {} of {}", path.string(), number++, name);
      if (box.child("part") && !box.attribute("ignore").as_bool())
        own.faces.push_back(with_prefix(place, [&] { return points_in(box); }));
    }
    if (own.faces.empty()) continue;
    if (!is_file(own.image)) {
      const auto text = read_text(path, max_labels_bytes);
      const auto offset = std::min<std::size_t>(image.offset_debug(), text.size());
      require_utf8(name, path, line_of(std::string_view(text).substr(offset), text));
      throw InputError(fmt::format("{}: names {}, which is no file", path.string(), own.image.string()));
    }
    images.push_back(std::move(own));
  }
  return images;
}

}  // namespace tessera::io
