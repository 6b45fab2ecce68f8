#include "io/cubes/envi.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <sstream>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "io/cubes/raw_cube.hpp"
#include "io/cubes/side_files.hpp"
#include "io/file_format.hpp"
#include "io/rasters/raster.hpp"

namespace tessera::io {
namespace {

constexpr Index max_header_bytes = 16 * mebibyte;
constexpr Index max_table_bands = Index{1} << 20;
constexpr std::array data_extensions = {"", ".img", ".dat", ".raw", ".bil", ".bsq", ".bip", ".sli"};

bool is_header(const Path& path) { return has_extension(path, {".hdr"}); }

Path header_of(const Path& path) {
  if (is_header(path)) return path;
  const auto headers = envi_companions(path);
  if (headers.empty()) {
    throw InputError(
        fmt::format("{}: has no ENVI header (.hdr) beside it, and is neither MATLAB nor HDF5", path.string()));
  }
  return headers.front();
}

/// For a header with no data file of a usual name: the others of its stem, but for kinds that never hold raw samples.
std::vector<Path> files_of_same_stem(const Path& header) {
  const auto stem = header.stem().string() + ".";
  std::vector<Path> found;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder_of(header), ignored)) {
    const auto name = entry.path().filename();
    if (!name.native().starts_with(stem) || !entry.is_regular_file(ignored)) continue;
    if (name.stem() != header.stem() && !has_extension(name, {".gz"})) continue;
    if (format_by_extension(name) && !has_extension(name, {".tif", ".tiff"})) continue;
    if (has_extension(name,
                      {".hdr", ".xml", ".json", ".toml", ".log", ".jpg", ".jpeg", ".pdf", ".html", ".md",  ".prj",
                       ".tfw", ".wld", ".blw",  ".sta",  ".stx", ".aux", ".ovr",  ".msk", ".enp",  ".kml", ".spc"}))
      continue;
    found.push_back(header.parent_path() / name);
  }
  std::ranges::sort(found);
  return found;
}

Path data_file_of(const Path& header, Index needed_bytes) {
  auto files = envi_companions(header);
  if (files.empty()) {
    throw InputError(fmt::format("{}: its data file is missing: it should lie beside the header, with the same stem",
                                 header.string()));
  }
  // A file of another size that shares the stem is something else.
  auto fitting = files;
  std::erase_if(fitting, [&](const Path& file) { return static_cast<Index>(file_size(file)) != needed_bytes; });
  if (!fitting.empty()) files = fitting;
  if (files.size() > 1) {
    throw InputError(fmt::format("{}: both {} and {} could be its data; name the data file instead of the header",
                                 header.string(), files[0].filename().string(), files[1].filename().string()));
  }
  return files.front();
}

CubeLayout layout_in(const EnviHeader& header, bool is_table = false) {
  CubeLayout layout{
      .lines = header.integer("lines"), .samples = header.integer("samples"), .bands = header.integer("bands")};
  const Index code = header.integer("data type");
  if (code == 6 || code == 9)
    throw InputError(fmt::format("data type = {} is complex; only real samples are read", code));
  const auto type = envi_sample_types().find(code);
  if (type == envi_sample_types().end())
    throw InputError(fmt::format("data type = {} is not an ENVI number type", code));
  layout.type = type->second;
  auto checked = layout;
  if (is_table && layout.bands <= max_table_bands) checked.bands = std::min(layout.bands, max_bands);
  check_limits(checked);
  return layout;
}

bool has_frame_offsets(const EnviHeader& header, const std::string& kind) {
  return std::ranges::any_of(header.reals(kind + " frame offsets"), [](double bytes) { return bytes != 0; });
}

RawStorage storage_in(const EnviHeader& header, CubeFile& file) {
  if (has_frame_offsets(header, "minor"))
    throw InputError("'minor frame offsets' is not supported; save the cube without them");
  const bool needs_interleave = file.cube.layout.bands > 1 || header.text("interleave");
  file.interleave = needs_interleave ? lower_case(header.required_text("interleave")) : "bsq";
  constexpr std::array names = {"bsq", "bil", "bip"};
  const auto* name = std::ranges::find(names, file.interleave);
  if (name == names.end()) throw InputError(fmt::format("interleave = {:.40} is not bsq, bil or bip", file.interleave));
  const Index byte_order = header.integer("byte order", 0);
  if (byte_order > 1) throw InputError(fmt::format("byte order = {} is neither 0 nor 1", byte_order));
  return {.file = nullptr,
          .offset_bytes = header.integer("header offset", 0),
          .interleave = static_cast<Interleave>(name - names.begin()),
          .swapped = (byte_order == 1) != (std::endian::native == std::endian::big)};
}

/// GDAL would read what a cut file lacks as zeros, and unpack it again for each pass and each band.
std::shared_ptr<const File> gunzip(const Path& path, Index needed_bytes, const Path& scratch_folder) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> packed(gzopen(path.c_str(), "rbe"), gzclose);
  if (!packed) throw SystemError(fmt::format("{}: cannot open: {}", path.string(), last_system_error()));
  auto scratch = std::make_shared<const File>(File::scratch(scratch_folder));
  std::vector<std::byte> piece(mebibyte);
  for (Index done = 0; done <= needed_bytes;) {
    const int count = gzread(packed.get(), piece.data(), static_cast<unsigned>(piece.size()));
    int status = Z_OK;
    gzerror(packed.get(), &status);
    if (status != Z_OK)
      throw InputError(fmt::format("{}: is damaged or cut short; is the copy complete?", path.string()));
    if (count <= 0) break;
    scratch->write(done, std::span(piece).first(count));
    done += count;
  }
  return scratch;
}

CubeFile open_raw(const CubeRequest& request, const Path& header_path, const EnviHeader& header,
                  bool is_table = false) {
  CubeFile file;
  file.format = "ENVI";
  const auto& layout = file.cube.layout;
  RawStorage storage;
  bool is_compressed = false;
  with_prefix(header_path, [&] {
    file.cube.layout = layout_in(header, is_table);
    storage = storage_in(header, file);
    is_compressed = header.integer("file compression", 0) != 0;
  });
  describe_by_header(header, header_path, file);

  const Index needed = storage.offset_bytes + layout.lines * layout.line_bytes();
  const auto data_path = is_header(request.path) ? data_file_of(header_path, needed) : request.path;
  if (is_compressed || has_extension(data_path, {".gz"})) {
    if (first_bytes(data_path, 2) != "\x1f\x8b") {
      throw InputError(fmt::format("{}: says that the data is compressed, but {} is no gzip file", header_path.string(),
                                   data_path.filename().string()));
    }
    if (request.header_only) return file;
    storage.file = gunzip(data_path, needed, request.scratch_folder);
  } else {
    storage.file = std::make_shared<File>(File::open_input(data_path));
    file.is_raw = true;
  }
  const Index held = storage.file->size();
  const auto sizes =
      fmt::format("{} lines x {} samples x {} bands of {} need {} bytes, but {} holds {}", layout.lines, layout.samples,
                  layout.bands, name_of(layout.type), needed, data_path.filename().string(), held);
  if (held < needed) {
    throw InputError(
        fmt::format("{}: the data file is too short: {}; is the copy complete?", header_path.string(), sizes));
  }
  if (held > needed) file.warnings.push_back(sizes + "; the rest is ignored");
  attach_raw_storage(file.cube, storage);
  return file;
}

/// ESRI's header has a keyword and a value on each line. Some cameras add their wavelengths, one on each line.
CubeFile open_esri(const Path& data_path, const std::string& lower_case_header) {
  auto file = open_raster(data_path);
  std::istringstream words(lower_case_header);
  std::vector<double> wavelengths;
  bool is_in_list = false;
  for (std::string word; words >> word;) {
    const auto number = parse_real(word);
    if (is_in_list && number) wavelengths.push_back(*number);
    if (!number) is_in_list = word == "wavelengths";
  }
  if (!wavelengths.empty()) set_wavelengths(file, wavelengths, "");
  return file;
}

EnviHeader parse_header(const Path& path, const std::string& text) {
  auto header = with_prefix(path, [&] { return EnviHeader(text); });
  for (const char* key : {"wavelength units", "map info", "coordinate system string", "spectra names"})
    header.require_utf8(key, path);
  return header;
}

bool says_tiff(const EnviHeader& header) {
  return lower_case(header.text("file type").value_or("")).find("tiff") != std::string::npos;
}

/// Whether the header describes this raster, and not the raw file that it was made from.
bool describes_raster(const EnviHeader& header, const Path& header_path, const Path& raster) {
  return says_tiff(header) || std::ranges::all_of(envi_companions(header_path), [&](const Path& data) {
           return data.filename() == raster.filename();
         });
}

bool has_size_of(const EnviHeader& header, const CubeLayout& layout) {
  return header.integer("lines", layout.lines) == layout.lines &&
         header.integer("samples", layout.samples) == layout.samples &&
         header.integer("bands", layout.bands) == layout.bands;
}

/// Whether frame offsets, a mask file or GDAL's .aux.xml bear on the cube. Most .aux.xml files only hold statistics.
bool needs_gdal(const EnviHeader& header, const Path& data, const CubeFile& raw) {
  if (has_frame_offsets(header, "major") || is_file(data.string() + ".msk")) return true;
  const auto side_file = data.string() + ".aux.xml";
  if (raw.is_library || !is_file(side_file)) return false;
  const auto text = first_bytes(side_file, mebibyte);
  const auto has = [&](const char* tag) { return text.find(tag) != std::string::npos; };
  return (raw.cube.scale == 1 && raw.cube.gains.empty() && (has("<Scale>") || has("<Offset>"))) ||
         (!header.text("data ignore value") && has("<NoDataValue")) || (!raw.place && has("<GeoTransform>"));
}

}  // namespace

bool is_envi_data_extension(const std::string& extension) {
  return std::ranges::count(data_extensions, lower_case(extension)) > 0;
}

std::vector<Path> envi_companions(const Path& path) {
  std::vector<Path> found;
  const std::string stem = Path(path).replace_extension();
  if (is_header(path)) {
    for (const char* extension : data_extensions) add_if_present(found, stem, extension);
    // Listing a folder for each of an archive's headers is slow, so the commonest others are tried first.
    for (const char* extension : {".hyspex", ".bin", ".cube"}) {
      if (found.empty()) add_if_present(found, stem, extension);
    }
    return found.empty() ? files_of_same_stem(path) : found;
  }
  add_if_present(found, path, ".hdr");
  if (found.empty() && path.has_extension()) add_if_present(found, stem, ".hdr");
  if (found.empty() && has_extension(path, {".gz"})) add_if_present(found, Path(stem).replace_extension(), ".hdr");
  return found;
}

EnviHeader read_envi_header(const Path& path) {
  const auto header_path = header_of(path);
  return parse_header(header_path, read_text(header_path, max_header_bytes));
}

CubeFile open_envi(const Path& path) { return open_raw({.path = path}, header_of(path), read_envi_header(path)); }

CubeFile open_envi_table(const Path& path) {
  return open_raw({.path = path}, header_of(path), read_envi_header(path), true);
}

CubeFile open_with_header(const CubeRequest& request) {
  const auto header_path = header_of(request.path);
  const auto text = read_text(header_path, max_header_bytes);
  const auto data_path = [&] { return is_header(request.path) ? data_file_of(header_path, -1) : request.path; };
  if (const auto lower = lower_case(text); !trim(lower).starts_with("envi") && lower.find("ncols") != std::string::npos)
    return open_esri(data_path(), lower);
  const auto header = parse_header(header_path, text);
  auto files = is_header(request.path) ? envi_companions(header_path) : std::vector{request.path};
  if (is_header(request.path) && with_prefix(header_path, [&] { return says_tiff(header); })) {
    std::vector<Path> tiffs;
    for (const char* extension : {"", ".tif", ".tiff"})
      add_if_present(tiffs, Path(header_path).replace_extension(), extension);
    if (!tiffs.empty()) files = {tiffs.back()};
  }
  if (files.size() != 1) return open_raw(request, header_path, header);
  if (has_own_header(files.front())) {
    auto file = open_raster(files.front());
    if (with_prefix(header_path, [&] { return has_size_of(header, file.cube.layout); })) return file;
    throw InputError(fmt::format("{}: its data file is missing: {} has another size than the header gives",
                                 header_path.string(), files.front().filename().string()));
  }
  // The raw reader checks the file's size, which GDAL does not.
  auto file = open_raw(request, header_path, header);
  if (!with_prefix(header_path, [&] { return needs_gdal(header, files.front(), file); })) return file;
  file = open_raster(files.front());
  describe_by_header(header, header_path, file);
  return file;
}

void describe_by_header_beside(const Path& raster, CubeFile& file) {
  const auto headers = envi_companions(raster);
  if (headers.empty() || lower_case(first_bytes(headers.front(), 16)).find("envi") == std::string::npos) return;
  const auto header = read_envi_header(headers.front());
  const bool is_its_own = with_prefix(headers.front(), [&] {
    return describes_raster(header, headers.front(), raster) && has_size_of(header, file.cube.layout);
  });
  if (!is_its_own) return;
  const auto place = file.place;
  describe_by_header(header, headers.front(), file);
  if (place) file.place = place;
}

}  // namespace tessera::io
