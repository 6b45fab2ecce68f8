#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/annotations/annotations.hpp"

namespace tessera::io {
namespace {

using nlohmann::json;

constexpr int max_json_depth = 64;

/// Takes the entries of the three lists as they are parsed, so that outlines, most of a file, are never all in memory.
class Coco {
 public:
  void take(const std::string& list, const json& entry) {
    if (list != "images" && list != "categories" && list != "annotations") return;
    with_prefix(fmt::format("{}[{}]", list, counts_[list]++), [&] {
      if (list == "images") add_image(entry);
      if (list == "categories") add_category(entry);
      if (list == "annotations") add_box(entry);
    });
  }

  detail::Catalogue finish(const Path& path) {
    if (places_.empty()) throw InputError("is no COCO annotation file: it has no list of \"images\"");
    for (auto& image : catalogue_.images) image.file = path;
    for (std::size_t i = 0; i < boxes_.size(); ++i) {
      with_prefix(fmt::format("annotations[{}]", i), [&] {
        const auto& [image, category, object] = boxes_[i];
        if (!places_.contains(image)) throw InputError("no image has the id " + image);
        if (!classes_.contains(category)) throw InputError("no category has the id " + category);
        auto& objects = catalogue_.images[places_.at(image)].labels->objects;
        objects.push_back(detail::labelled(classes_.at(category), object.box, object.difficult));
        objects.back().object.is_crowd = object.is_crowd;
      });
    }
    return std::move(catalogue_);
  }

 private:
  struct Entry {
    std::string image;
    std::string category;
    learn::TrueObject object;
  };

  static const json& field(const json& entry, const char* key) {
    if (!entry.contains(key)) throw InputError(fmt::format("has no \"{}\"", key));
    return entry[key];
  }

  static std::string text_in(const json& entry, const char* key) {
    if (!field(entry, key).is_string()) throw InputError(fmt::format("\"{}\" should be text", key));
    return entry[key];
  }

  /// Exporters write 7, 7.0 or "7".
  static std::string id_in(const json& entry, const char* key) {
    const auto text = field(entry, key).is_string() ? entry[key].get<std::string>() : entry[key].dump();
    return entry[key].is_number_float() && text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
  }

  static std::optional<double> number_in(const json& value) {
    if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
    if (value.is_number()) return value.get<double>();
    return value.is_string() ? parse_real(trim(value.get<std::string>())) : std::nullopt;
  }

  static std::optional<double> number_in(const json& entry, const char* key) {
    return entry.contains(key) ? number_in(entry[key]) : std::nullopt;
  }

  /// An id as results must spell it, since pycocotools tells 7 from "7".
  static std::string spelling_of_id(const json& entry) {
    return field(entry, "id").is_number() ? id_in(entry, "id") : entry["id"].dump();
  }

  void add_image(const json& entry) {
    const auto name = text_in(entry, "file_name");
    if (!places_.emplace(id_in(entry, "id"), places_.size()).second) throw InputError("its id is given twice");
    const auto size = detail::stated_size(number_in(entry, "width"), number_in(entry, "height"));
    catalogue_.images.push_back({{}, name, detail::ImageLabels{.size = size}, spelling_of_id(entry)});
  }

  void add_category(const json& entry) {
    const auto name = text_in(entry, "name");
    classes_[id_in(entry, "id")] = name;
    // Roboflow puts a parent without objects first, which may have the name of its only child.
    catalogue_.classes[common_class_name(name)] = spelling_of_id(entry);
  }

  void add_box(const json& entry) {
    std::vector<double> box;
    for (const auto& value : field(entry, "bbox")) {
      if (const auto number = number_in(value)) box.push_back(*number);
    }
    if (box.size() != 4 || entry["bbox"].size() != 4) throw InputError("\"bbox\" should be [x, y, width, height]");
    const auto is_set = [&](const char* key) { return number_in(entry, key).value_or(0) != 0; };
    const learn::TrueObject object{detail::pascal_box(box[0], box[1], box[0] + box[2], box[1] + box[3]),
                                   is_set("iscrowd") || is_set("ignore") || is_set("difficult"), is_set("iscrowd")};
    boxes_.push_back({id_in(entry, "image_id"), id_in(entry, "category_id"), object});
  }

  std::map<std::string, Index> counts_;
  std::map<std::string, std::size_t> places_;  ///< of the images, by id
  std::map<std::string, std::string> classes_;
  std::vector<Entry> boxes_;
  detail::Catalogue catalogue_;
};

}  // namespace

detail::Catalogue detail::read_coco(const Path& path) {
  const auto text = read_text(path, max_catalogue_bytes);
  return with_prefix(path, [&] {
    Coco coco;
    std::string list;
    const auto take_entries = [&](int depth, json::parse_event_t event, const json& parsed) {
      if (depth > max_json_depth) throw InputError(fmt::format("is nested more than {} deep", max_json_depth));
      if (depth == 1 && event == json::parse_event_t::key) list = parsed;
      if (depth != 2 || event != json::parse_event_t::object_end) return true;
      coco.take(list, parsed);
      return false;
    };
    try {
      std::ignore = json::parse(text, take_entries, true, true);
    } catch (const json::exception& error) {
      const std::string_view message = error.what();
      throw InputError(fmt::format("is not valid JSON: {}", message.substr(message.find(' ') + 1)));
    }
    return coco.finish(path);
  });
}

}  // namespace tessera::io
