#pragma once

#include "base/job.hpp"
#include "io/cubes/subsets.hpp"

namespace tessera {

/// The parameters that say how to read a cube, for every command that reads one.
std::vector<Parameter> cube_parameters();

/// What a task's parameters say about the cube to read and the part of it to use.
struct CubeInput {
  CubeInput(const Path& path, const Parameters& parameters, const Path& scratch_folder);

  /// `preloaded` holds all lines of the file, or is null.
  [[nodiscard]] io::CubeFile open(std::byte* preloaded = nullptr) const;
  /// Likewise, for any file that reads as a cube: a library or a single band too.
  [[nodiscard]] io::CubeFile open_any(std::byte* preloaded = nullptr) const;
  [[nodiscard]] std::vector<Path> files() const;

  io::CubeRequest request;
  std::optional<io::PixelWindow> window;
  std::optional<std::string> mask;
  std::vector<std::pair<double, double>> excluded_nm;
  std::vector<io::BandRange> used_bands;  ///< empty for all
};

}  // namespace tessera
