#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/annotations/annotations.hpp"
#include "io/xml/document.hpp"

// "CVAT for images 1.1", which lists the shapes of each image, and "CVAT for video 1.1", which lists those of each
// track.
namespace tessera::io {
namespace {

constexpr Index max_cvat_frames = 1'000'000;

double attribute_of(pugi::xml_node node, const char* name) {
  const auto number = parse_real(trim(node.attribute(name).value()));
  if (!number) throw InputError(fmt::format("a <{}> has no number in {}", node.name(), name));
  return *number;
}

/// The box about one that is turned about its centre, or about the ellipse inside that.
learn::Box turned_box(pugi::xml_node shape, double x, double y, double half_width, double half_height, bool is_round) {
  if (half_width < 0 || half_height < 0) throw InputError(fmt::format("a <{}> is inside out", shape.name()));
  const double angle = shape.attribute("rotation") ? attribute_of(shape, "rotation") * std::numbers::pi / 180 : 0;
  const auto reach = [&](double along, double across) {
    return is_round ? std::hypot(along * std::cos(angle), across * std::sin(angle))
                    : std::abs(along * std::cos(angle)) + std::abs(across * std::sin(angle));
  };
  const double right = reach(half_width, half_height);
  const double down = reach(half_height, half_width);
  return detail::pascal_box(x - right, y - down, x + right, y + down);
}

/// Nothing for tags, points, lines and the like, which mark no object's extent.
std::optional<learn::Box> box_of_shape(pugi::xml_node shape) {
  const std::string_view kind = shape.name();
  const auto at = [&](const char* name) { return attribute_of(shape, name); };
  if (kind == "box") {
    return turned_box(shape, (at("xtl") + at("xbr")) / 2, (at("ytl") + at("ybr")) / 2, (at("xbr") - at("xtl")) / 2,
                      (at("ybr") - at("ytl")) / 2, false);
  }
  if (kind == "ellipse") return turned_box(shape, at("cx"), at("cy"), at("rx"), at("ry"), true);
  if (kind == "mask")
    return detail::pascal_box(at("left"), at("top"), at("left") + at("width"), at("top") + at("height"));
  if (kind != "polygon") return std::nullopt;
  std::vector<double> points;
  for (const auto point : split(shape.attribute("points").value(), ';')) {
    for (const auto word : split(point, ',')) {
      const auto number = parse_real(trim(word));
      if (!number) throw InputError(fmt::format("a <polygon> has the point '{}'", point));
      points.push_back(*number);
    }
  }
  return detail::box_about(points);
}

bool is_marked(pugi::xml_node shape, const char* name) {
  const auto value = lower_case(trim(shape.find_child_by_attribute("attribute", "name", name).child_value()));
  return value == "true" || value == "1";
}

/// `owner` has the label: the shape itself, or its track.
void add_shape(const Path& path, pugi::xml_node shape, pugi::xml_node owner, detail::AnnotatedImage& image) {
  const std::string_view label = owner.attribute("label").value();
  require_utf8_in(label, owner, path);
  with_prefix(fmt::format("{}: {}", path.string(), image.name), [&] {
    const auto box = box_of_shape(shape);
    if (!box) return;
    if (trim(label).empty()) throw InputError(fmt::format("a <{}> has no label", shape.name()));
    const bool is_crowd = is_marked(shape, "is_crowd") || is_marked(shape, "iscrowd");
    image.labels->objects.push_back(detail::labelled(label, *box, is_crowd || is_marked(shape, "difficult")));
    image.labels->objects.back().object.is_crowd = is_crowd;
  });
}

/// All the frames of the task or job, since one that no track crosses has no objects.
std::vector<detail::AnnotatedImage> frames_of_tracks(const Path& path, pugi::xml_node root) {
  const auto meta = root.child("meta");
  if (meta.child("project")) {
    throw InputError(fmt::format("{}: has the tracks of a whole project; export each task by itself", path.string()));
  }
  const auto text_at = [&](const char* name) {
    return trim(
        meta.find_node([&](pugi::xml_node node) { return std::string_view(node.name()) == name; }).child_value());
  };
  const auto size = detail::stated_size(parse_real(text_at("width")), parse_real(text_at("height")));
  std::map<Index, detail::AnnotatedImage> frames;
  const auto frame = [&](double number) -> detail::AnnotatedImage& {
    if (!(number >= 0 && number < max_cvat_frames))
      throw InputError(
          fmt::format("{}: has the frame {}, and the limit is {}", path.string(), number, max_cvat_frames));
    const auto whole = static_cast<Index>(number);
    return frames
        .try_emplace(whole,
                     detail::AnnotatedImage{path, fmt::format("frame_{:06}", whole), detail::ImageLabels{.size = size}})
        .first->second;
  };
  if (const auto first = parse_real(text_at("start_frame")), last = parse_real(text_at("stop_frame")); first && last) {
    frame(*last);
    const auto filter = text_at("frame_filter");
    const Index step = filter.starts_with("step=") ? parse_integer(filter.substr(5)).value_or(1) : 1;
    for (double number = *first; number < *last; number += static_cast<double>(std::max<Index>(step, 1))) frame(number);
  }
  for (const auto track : root.children("track")) {
    for (const auto shape : track.children()) {
      if (!shape.attribute("frame") || shape.attribute("outside").as_bool()) continue;
      add_shape(path, shape, track, frame(with_prefix(path, [&] { return attribute_of(shape, "frame"); })));
    }
  }
  std::vector<detail::AnnotatedImage> images;
  for (auto& [number, image] : frames) images.push_back(std::move(image));
  return images;
}

}  // namespace

detail::Catalogue detail::read_cvat(const Path& path) {
  const auto document = read_xml(path, max_catalogue_bytes);
  const auto root = document.child("annotations");
  Catalogue catalogue;
  for (const auto owner : root.child("meta").children()) {
    for (const auto label : owner.child("labels").children("label")) {
      require_utf8_in(label.child_value("name"), label.child("name"), path);
      catalogue.classes.emplace(common_class_name(label.child_value("name")), "");
    }
  }
  for (const auto image : root.children("image")) {
    const std::string name = image.attribute("name").value();
    require_utf8_in(name, image, path);
    const auto size = stated_size(parse_real(trim(image.attribute("width").value())),
                                  parse_real(trim(image.attribute("height").value())));
    catalogue.images.push_back({path, name, ImageLabels{.size = size}});
    for (const auto shape : image.children()) add_shape(path, shape, shape, catalogue.images.back());
  }
  if (catalogue.images.empty() && root.child("track")) catalogue.images = frames_of_tracks(path, root);
  if (catalogue.images.empty())
    throw InputError(fmt::format("{}: is no CVAT annotation file: it has no <image> and no <track>", path.string()));
  return catalogue;
}

}  // namespace tessera::io
