#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"

namespace tessera::io {

/// Georeferenced rasters with the same bands, joined in a VRT. It has the projection that most of them have, or WGS 84
/// if they lie too far apart for that, and their finest resolution. Later scenes cover earlier ones where they have
/// data.
struct Mosaic {
  struct Scene {
    Path file;             ///< where it is now
    std::string name;      ///< that it will have in `folder`, without ".tif"
    std::string warped{};  ///< if not empty, the text of NAME.vrt beside it, which reprojects it
  };

  std::string folder;  ///< of the scenes, as seen from the VRT
  std::vector<Scene> scenes{};
  std::string vrt{};
};

/// Fills in `vrt` and `warped`, and writes nothing.
void join_rasters(Mosaic& mosaic);

}  // namespace tessera::io

extern "C" void tessera_join_rasters(tessera::io::Mosaic& mosaic);
