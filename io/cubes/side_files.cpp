#include "io/cubes/side_files.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "io/cubes/envi.hpp"
#include "io/file_format.hpp"
#include "io/hdf5/arrays.hpp"
#include "io/xml/document.hpp"

namespace tessera::io {
namespace {

/// A larger HDF5 file is taken to hold its own cube, so that a campaign need not open each granule to know its tasks.
constexpr Index max_virtual_file_bytes = 64 * mebibyte;
constexpr Index max_vrt_bytes = 64 * mebibyte;
constexpr std::size_t max_known_files = 1024;

std::vector<Path> zarr_files(const Path& folder) {
  std::vector<Path> found;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, ignored)) {
    if (entry.is_regular_file(ignored)) found.push_back(entry.path());
  }
  std::ranges::sort(found);
  return found;
}

std::vector<Path> vrt_sources(const Path& path) {
  std::vector<Path> found;
  const auto document = read_xml(path, max_vrt_bytes);
  for (const auto& match : document.select_nodes("//SourceFilename | //SourceDataset")) {
    const auto node = match.node();
    const bool is_relative = node.attribute("relativeToVRT").as_bool(node.attribute("relativetoVRT").as_bool());
    std::string name = node.text().get();
    // A part of a file is named as in NETCDF:"scene.nc":reflectance.
    if (const auto quote = name.find('"'); quote != std::string::npos)
      name = name.substr(quote + 1, name.find('"', quote + 1) - quote - 1);
    found.push_back(((is_relative ? path.parent_path() : Path()) / name).lexically_normal());
  }
  return found;
}

/// The files that a file takes its samples from. One that cannot be read has none, and its task will say why.
std::vector<Path> sources_of(const Path& path) try {
  if (has_extension(path, {".vrt"})) return vrt_sources(path);
  if (format_by_extension(path) != FileFormat::hdf5) return {};
  const auto stamp = stamp_of(path);
  if (stamp.bytes > max_virtual_file_bytes) return {};
  // Every task of a campaign may name the same file of spectra.
  thread_local std::map<Path, std::pair<FileStamp, std::vector<Path>>> known;
  if (known.size() > max_known_files) known.clear();
  auto& [known_stamp, sources] = known[path];
  if (known_stamp != stamp) sources = format_of(path) == FileFormat::hdf5 ? hdf5_sources(path) : std::vector<Path>{};
  known_stamp = stamp;
  return sources;
} catch (const InputError&) {
  return {};
}

std::vector<Path> own_files(const Path& path) {
  const auto format = format_by_extension(path);
  const bool names_header = has_extension(path, {".hdr"});
  if (!format && !names_header && is_zarr_folder(path)) return zarr_files(path);
  std::vector<Path> found = {path};
  if (format && format != FileFormat::raster) return found;
  const std::string stem = Path(path).replace_extension();
  if (has_extension(path, {".lbl"})) {
    for (const char* extension : {".img", ".qub", ".dat"}) add_if_present(found, stem, extension);
  } else if (!format || has_extension(path, {".tif", ".tiff"})) {
    std::ranges::copy(envi_companions(path), std::back_inserter(found));
  }
  if (names_header && found.size() != 2) return found;
  const auto data = found[names_header ? 1 : 0];
  if (format_by_extension(data) || found.size() == 1) {
    std::ranges::copy(gdal_side_files(data), std::back_inserter(found));
    for (const auto& other : {label_beside(data), product_metadata_beside(data)}) {
      if (!other.empty()) found.push_back(other);
    }
    return found;
  }
  // Fewer can bear on raw samples under an ENVI or ESRI header.
  for (const char* suffix : {".aux.xml", ".msk"}) add_if_present(found, data, suffix);
  for (const char* extension : {".prj", ".blw"}) add_if_present(found, stem, extension);
  return found;
}

}  // namespace

void add_if_present(std::vector<Path>& found, const std::string& stem, std::string extension) {
  if (!is_file(stem + extension)) {
    std::ranges::transform(extension, extension.begin(), [](unsigned char letter) { return std::toupper(letter); });
    if (extension.empty() || !is_file(stem + extension)) return;
  }
  found.emplace_back(stem + extension);
}

std::vector<Path> gdal_side_files(const Path& path) {
  std::vector<Path> found;
  const std::string stem = Path(path).replace_extension();
  for (const char* suffix : {".aux.xml", ".msk"}) add_if_present(found, path, suffix);
  for (const char* extension : {".wld", ".prj", ".tab", ".aux"}) add_if_present(found, stem, extension);
  if (const auto extension = extension_of(path); extension.size() > 2) {
    add_if_present(found, stem, extension + "w");
    add_if_present(found, stem, {'.', extension[1], extension.back(), 'w'});
  }
  return found;
}

Path label_beside(const Path& path) {
  std::vector<Path> found;
  if (!has_extension(path, {".lbl", ".tif", ".tiff"})) add_if_present(found, Path(path).replace_extension(), ".lbl");
  return found.empty() ? Path() : found.front();
}

Path product_metadata_beside(const Path& path) {
  const auto name = path.filename().string();
  std::vector<Path> found;
  if (const auto end = name.rfind("SPECTRAL_IMAGE"); end != std::string::npos)
    add_if_present(found, path.parent_path() / (name.substr(0, end) + "METADATA"), ".xml");
  return found.empty() ? Path() : found.front();
}

std::vector<Path> cube_files(const Path& path) {
  auto files = own_files(path);
  auto pending = sources_of(path);
  if (pending.empty()) return files;
  constexpr std::size_t max_sources = 100'000;
  std::error_code ignored;
  std::set<Path> seen = {weakly_canonical(path, ignored)};
  for (std::size_t next = 0; next < std::min(pending.size(), max_sources); ++next) {
    const auto source = pending[next];
    if (!seen.insert(weakly_canonical(source, ignored)).second) continue;
    std::ranges::copy(own_files(source), std::back_inserter(files));
    std::ranges::copy(sources_of(source), std::back_inserter(pending));
  }
  return files;
}

Path cube_identity(const Path& path) {
  if (is_zarr_folder(path)) return weakly_canonical(path);
  auto files = own_files(path);
  files.resize(
      files.size() > 1 && (has_extension(path, {".hdr", ".lbl"}) || has_extension(files[1], {".hdr", ".lbl"})) ? 2 : 1);
  return weakly_canonical(std::ranges::min(files));
}

}  // namespace tessera::io
