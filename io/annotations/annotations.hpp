#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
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

namespace detail {

/// What annotations say of one image.
struct ImageLabels {
  std::vector<LabelledObject> objects{};
  std::optional<ImageSize> size{};
};

struct AnnotatedImage {
  Path file;         ///< of the annotations
  std::string name;  ///< as a file of many images gives it; else `file` from the folder that was named
  std::optional<ImageLabels> labels{};  ///< nothing while they wait in a file of their own
  std::string coco_id{};
};

/// A file of many images.
struct Catalogue {
  std::vector<AnnotatedImage> images;
  std::map<std::string, std::string> classes;  ///< those declared, with their ids if they are COCO's
};

/// What a YOLO data set says beside its label files.
struct YoloClasses {
  Path file;
  std::map<Index, std::string> names;
  bool has_keypoints = false;
};

constexpr Index max_annotation_bytes = 16 * mebibyte;
constexpr Index max_catalogue_bytes = 2048 * mebibyte;

/// Refuses a box that is not finite or is inside out.
LabelledObject labelled(std::string_view name, const learn::Box& box, bool difficult);
/// From the sides of a box that are measured from the corner of the top-left pixel.
learn::Box pascal_box(double left, double top, double right, double bottom);
/// The smallest box about some x, y, x, y, ..., measured likewise.
learn::Box box_about(std::span<const double> points);
/// Nothing for a size that is missing, or is 0 as tools write when they do not know.
std::optional<ImageSize> stated_size(std::optional<double> width, std::optional<double> height);

ImageLabels read_voc_xml(const Path& path);
ImageLabels parse_pascal_text(const Path& path, std::string_view text);
Catalogue read_coco(const Path& path);
Catalogue read_cvat(const Path& path);

bool is_yolo_names_file(const Path& path);
/// The file of class names for the label files in `folder`; empty if there is none.
Path find_yolo_names(const Path& folder);
YoloClasses read_yolo_names(const Path& folder);
ImageLabels parse_yolo_labels(const Path& path, std::string_view text, const YoloClasses& classes, ImageSize size);

std::vector<Index> match_images(std::span<const AnnotatedImage> entries, std::span<const std::string> images);

}  // namespace detail

/// The true objects of images. `path` is a COCO JSON or CVAT XML file, or a folder with a VOC XML, PASCAL text or YOLO
/// file for each image at any depth, or one such file. The folder may be called Annotations and lie in `path`.
class Annotations {
 public:
  explicit Annotations(const Path& path);

  /// The files that may be read, found without reading any.
  static std::vector<Path> files(const Path& path);

  /// For each name, as /images would have it, the entry that annotates the image, or -1. They go by stem, and by their
  /// folders where stems repeat. Refuses to guess between two images, or between two entries.
  [[nodiscard]] std::vector<Index> match(std::span<const std::string> images) const {
    return detail::match_images(entries_, images);
  }

  /// Refuses an entry that is for an image of another size. Without a size, YOLO's boxes mean nothing.
  std::vector<LabelledObject> objects(Index entry, std::optional<ImageSize> size);

  /// The classes that are declared or used. Files are read only until one of `sought` is among them.
  const std::set<std::string>& classes(const std::set<std::string>& sought);

  /// COCO's ids, as JSON. Empty for other formats, and for a class that is not declared.
  [[nodiscard]] const std::string& image_id(Index entry) const { return entries_[entry].coco_id; }
  [[nodiscard]] std::string category_id(const std::string& object_class) const;

 private:
  void add(detail::Catalogue catalogue);
  detail::ImageLabels read(const Path& file, ImageSize size);

  std::vector<detail::AnnotatedImage> entries_;
  std::map<std::string, std::string> category_ids_;
  std::set<std::string> classes_;
  std::map<Path, detail::YoloClasses> yolo_classes_;  ///< by the folder of the label files
};

}  // namespace tessera::io
