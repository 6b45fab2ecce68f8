#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/cube.hpp"
#include "base/file.hpp"
#include "base/georeference.hpp"

namespace tessera {
class Workers;
}

namespace tessera::io {

struct CubeChunks;

constexpr Index max_bands = 8192;
/// VCA packs a pixel's index into 32 bits.
constexpr Index max_pixels = Index{1} << 32;
constexpr Index max_line_bytes = Index{1} << 30;

struct ImageShape {
  Index lines = 0;
  Index samples = 0;
};

/// What it takes to keep the lines of a cube that is stored in chunks.
struct CacheNeeds {
  Index cube_bytes;
  Index thread_bytes;  ///< for each thread that decodes
  bool is_compressed;
};

/// Memory and threads for the cache of chunks. They must outlive all reads of the cube.
struct CacheResources {
  std::span<std::byte> memory;
  Workers* workers;
  int threads;  ///< how many may decode at once
};

/// Gets the share of the work that is done, and may throw to end it.
using OnDecoded = std::function<void(double share)>;

/// A file, and what the user says of it. That overrides what the file says.
struct CubeRequest {
  Path path;
  std::string variable{};                                  ///< empty to find the array that is plainly the cube
  std::optional<double> scale{};                           ///< in place of the file's gains and offsets
  std::string band_axis = "auto";                          ///< of an array: "first", "middle" or "last"
  std::optional<double> no_data{};                         ///< NaN for none
  std::optional<std::pair<double, double>> valid_range{};  ///< of stored values, with both ends
  std::optional<ImageShape> shape{};                       ///< of the image that a matrix of pixels holds
  Path wavelengths_path{};
  std::string wavelengths_variable{};
  bool header_only = false;   ///< `Cube::read` will not be called
  Path scratch_folder = ".";  ///< where an array is unpacked that cannot be read by lines
  Index memory_bytes = 256 * mebibyte;
  /// Unless this gives resources, each read decodes its chunks afresh.
  std::function<std::optional<CacheResources>(const CacheNeeds&)> chunk_cache{};
};

/// For a swath: a map grid, and which pixel shows each of its cells.
struct MapLookup {
  Georeference grid;
  Index lines;
  Index samples;
  /// Each cell's line or sample in the cube, or NaN.
  std::function<std::vector<float>(bool of_lines)> read;
};

/// Which stored values of a band are data.
struct ValidValues {
  std::vector<double> no_data{};
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();

  bool operator==(const ValidValues&) const = default;
};

/// What a file calls invalid. Each list has no entry, one for all bands, or one for each.
struct Validity {
  std::vector<ValidValues> values{};  ///< if empty, `Cube::no_data` says it all
  std::vector<ReadLines> masks{};     ///< a byte for each pixel, 0 where it is invalid; null for a band with no mask
};

/// The one description of a cube. A format's reader fills it in, and `open_cube` completes it.
struct CubeFile {
  Cube cube;
  std::string format;      ///< "ENVI", "MATLAB", "HDF5", "NumPy", or GDAL's name for it
  std::string interleave;  ///< "bsq", "bil" or "bip", or the order of an array's axes
  std::string variable;
  bool is_library = false;  ///< an ENVI spectral library: each line is a spectrum
  std::optional<Georeference> place;
  std::optional<MapLookup> lookup;
  std::vector<std::string> warnings;

  Validity validity{};                           ///< `open_cube` makes `cube.read` give `cube.no_data` for all of it
  SampleType stored_type = SampleType::float32;  ///< narrower than the cube's if it has no value to spare for no-data
  bool is_raw = false;                           ///< `cube.read` only copies from the file, and takes no lock
  bool pixels_by_rows = false;                   ///< a MATLAB matrix's pixels run along rows, not down columns
  bool band_axis_is_assumed = false;             ///< nothing in the file says that the bands come last
  std::vector<Index> sensor_bands{};             ///< where the file says which of its sensor's bands it keeps, from 0
  std::shared_ptr<const CubeChunks> chunks{};    ///< null unless they can be decoded one by one
  /// Where chunks are cached: decodes those of these lines on all threads, ahead of their reading.
  std::function<void(LineRange, const OnDecoded&)> decode_ahead{};
};

CubeFile open_cube(const CubeRequest& request);

/// The files that make up the cube at `path`, as far as they exist: its own, those beside it that describe it, and
/// those that it draws its samples from. Only a VRT and a small HDF5 file are read for this.
std::vector<Path> cube_files(const Path& path);

/// One path for a cube, whether its header or its data file is named.
Path cube_identity(const Path& path);

/// Refuses a layout that is empty or past the limits above. The message does not name the file.
void check_limits(const CubeLayout& layout);

/// Sets a cube's wavelengths and widths, in nanometres if `units` names a unit of length, wavenumber or frequency.
void set_wavelengths(CubeFile& file, std::vector<double> values, const std::string& units,
                     std::vector<double> widths = {});

using tessera::in_nanometres;
using tessera::wavelength_tolerance_nm;

/// Sets the cube's place from ENVI's `map info`, or warns why not.
void set_map_info(CubeFile& file, const std::string& map_info, const std::string& wkt,
                  const std::string& projection_info = "");

/// Whether an array's or a column's name says that it holds wavelengths.
bool names_wavelengths(const std::string& name);

}  // namespace tessera::io
