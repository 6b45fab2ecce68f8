#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/annotations/annotations.hpp"
#include "io/xml/document.hpp"

namespace tessera::io {
namespace {

double side_of(pugi::xml_node object, const char* side) {
  const auto node = object.child("bndbox").child(side);
  if (!node) throw InputError(fmt::format("has no <{}> in <bndbox>", side));
  const auto number = parse_real(trim(node.child_value()));
  if (!number) throw InputError(fmt::format("<{}> holds '{}', which is no number", side, node.child_value()));
  return *number;
}

bool is_difficult(pugi::xml_node object) {
  const auto text = lower_case(trim(object.child_value("difficult")));
  if (text == "true") return true;
  if (text.empty() || text == "false" || text == "unspecified") return false;
  const auto number = parse_integer(text);
  if (!number) throw InputError(fmt::format("<difficult> holds '{}', not 0 or 1", text));
  return *number != 0;
}

LabelledObject object_in(pugi::xml_node object) {
  const auto name = trim(object.child_value("name"));
  if (name.empty()) throw InputError("has no <name>");
  const learn::Box box{side_of(object, "xmin"), side_of(object, "ymin"), side_of(object, "xmax"),
                       side_of(object, "ymax")};
  return detail::labelled(name, box, is_difficult(object));
}

}  // namespace

detail::ImageLabels detail::read_voc_xml(const Path& path) {
  const auto document = read_xml(path, max_annotation_bytes);
  const auto root = document.child("annotation");
  if (!root) throw InputError(fmt::format("{}: is no VOC annotation: it has no <annotation>", path.string()));
  std::vector<LabelledObject> objects;
  for (const auto object : root.children("object")) {
    require_utf8_in(object.child_value("name"), object.child("name"), path);
    objects.push_back(with_prefix(fmt::format("{}: object {}", path.string(), objects.size() + 1),
                                  [&] { return object_in(object); }));
  }
  const auto side = [&](const char* name) { return parse_real(trim(root.child("size").child_value(name))); };
  return {objects, stated_size(side("width"), side("height"))};
}

}  // namespace tessera::io
