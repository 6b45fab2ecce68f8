#pragma once

#include <span>
#include <string>
#include <vector>

#include "dpm/search.hpp"
#include "jobs/declaration.hpp"
#include "jobs/image_source.hpp"

namespace tessera::detect {

constexpr const char* annotations_help =
    "True objects: a folder of VOC XML, PASCAL text or YOLO files, or a COCO JSON or CVAT XML file";

/// /images and /classes.
Schema images_and_classes();

/// Adds /classes.
void add_classes(engine::Result& result, std::span<const dpm::Target> targets);

/// The passes of the detector over `images`, which keeps account of the bad ones.
dpm::ImagePass passes_over(ImageSource& images, int threads);

/// What annotations say of a set of images.
struct Annotated {
  dpm::Truth truth;
  Index images = 0;  ///< of all ranks
  std::vector<std::string> warnings;
  std::vector<std::string> image_ids;     ///< COCO's, of all images
  std::vector<std::string> category_ids;  ///< of the targets
};

/// Collective. Reads the true objects of the images `own` at the start, so that a bad file costs no time. Refuses
/// annotations that match no image at all, that are for images of another size, or that have none of the classes of
/// `targets`. An empty `path` gives nothing.
Annotated read_annotations(Team& team, const Path& path, const io::ImageSet& images, std::span<const Index> own,
                           std::span<const dpm::Target> targets);

/// Collective. As above, for a training, which needs all images' objects of its one class.
Annotated read_annotations(Team& team, const Path& path, const io::ImageSet& images, const std::string& object_class);

/// Collective. Adds /images, and returns the summary's fields that the jobs have in common.
Json record_search(Run& run, ImageSource& images, dpm::Precision precision, const std::vector<std::string>& warnings);

}  // namespace tessera::detect
