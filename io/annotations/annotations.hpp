#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "learn/box.hpp"

namespace tessera::io {

struct LabelledObject {
  std::string object_class;  ///< as `common_class_name` gives it
  learn::TrueObject object;

  bool operator==(const LabelledObject&) const = default;
};

/// One spelling for a class: lower case without blanks, "person" for `inriaperson` and `PASperson*`, and VOC's name
/// where COCO has another.
std::string common_class_name(std::string_view name);

/// The true objects of images, which are known by their stems. `path` is a COCO JSON file, a VOC XML or PASCAL text
/// file, or a folder of the last two kinds, which may be called Annotations and lie in `path`.
class Annotations {
 public:
  explicit Annotations(const Path& path);

  /// The files that may be read, found without reading any.
  static std::vector<Path> files(const Path& path);

  /// Nothing for an image that is not annotated. Thread-safe.
  [[nodiscard]] std::optional<std::vector<LabelledObject>> objects_of(const std::string& stem) const;

 private:
  std::map<std::string, Path> files_;
  std::map<std::string, std::vector<LabelledObject>> from_coco_;
};

namespace detail {
constexpr Index max_annotation_bytes = 16 * mebibyte;
/// Refuses a box that is not finite or is inside out.
LabelledObject labelled(std::string_view name, const learn::Box& box, bool difficult);
std::vector<LabelledObject> read_voc_xml(const Path& path);
std::vector<LabelledObject> read_pascal_text(const Path& path);
std::map<std::string, std::vector<LabelledObject>> read_coco(const Path& path);
}  // namespace detail

}  // namespace tessera::io
