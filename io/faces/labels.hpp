#pragma once

#include <span>
#include <vector>

#include "base/file.hpp"
#include "faces/points.hpp"

// Files of labelled points. They may have 66, or iBUG's 68, whose inner mouth corners are dropped.
namespace tessera::io {

/// iBUG's format, in which the centre of the top-left pixel is (1, 1).
faces::Points read_pts(const Path& path);

/// The `.pts` file beside an image; empty if there is none.
Path pts_beside(const Path& image);

struct LabelledImage {
  Path image;
  Path labels;
  std::vector<faces::Points> faces;
};

/// The files that hold the labels of some inputs: `.pts` files at any depth of a folder, or else dlib's XML files
/// there; or such a file itself. Reads none of them.
std::vector<Path> label_files(std::span<const Path> inputs);

/// In the order of the files. Refuses labels whose image is missing.
std::vector<LabelledImage> read_labels(std::span<const Path> files);

namespace detail {
/// Takes 66 or 68 points that are finite and spread out. Errors do not name the file.
faces::Points checked_points(std::vector<faces::Point> points);
/// Boxes without parts, and those marked to be ignored, are left out.
std::vector<LabelledImage> read_dlib_xml(const Path& path);
}  // namespace detail

}  // namespace tessera::io
