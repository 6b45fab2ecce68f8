#pragma once

#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "faces/grey_image.hpp"
#include "faces/points.hpp"
#include "io/images/image_file.hpp"

namespace tessera {

struct ListedFace {
  faces::GreyImage image;
  std::vector<faces::Point> points;  ///< two corners of the box, and then any landmarks
};

/// A line has an image's path, a tab, and the coordinates, which count from 0. An image that is listed again is not
/// decoded again, but gets memory of its own.
inline std::vector<ListedFace> read_face_list(const std::string& path) {
  std::vector<ListedFace> listed;
  std::map<std::string, std::size_t> first_places;
  std::ifstream file(path);
  for (std::string name, rest; std::getline(file, name, '\t') && std::getline(file, rest);) {
    const auto [place, is_new] = first_places.try_emplace(name, listed.size());
    listed.push_back({is_new ? faces::to_grey_image(io::read_image(name)) : listed[place->second].image, {}});
    std::istringstream numbers(rest);
    for (faces::Point point; numbers >> point.x >> point.y;) listed.back().points.push_back(point);
  }
  return listed;
}

}  // namespace tessera
