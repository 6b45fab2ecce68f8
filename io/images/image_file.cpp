#include "io/images/image_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "base/memory_files.hpp"
#include "base/paths.hpp"
#include "io/images/decoders.hpp"
#include "io/memory_arrays.hpp"

namespace tessera::io {
namespace {

struct Format {
  std::string_view name;
  Image (*decode)(const detail::Decoding&);
};

std::optional<Format> find_format(const Path& path) {
  using namespace std::string_view_literals;
  const auto start = first_bytes(path, 4);
  if (start == "\x89PNG") return Format{"PNG", detail::decode_png};
  if (start.starts_with("\xFF\xD8\xFF")) return Format{"JPEG", detail::decode_jpeg};
  if (start == "II*\0"sv || start == "MM\0*"sv || start == "II+\0"sv || start == "MM\0+"sv) {
    return Format{"TIFF", detail::decode_tiff};
  }
  if (start.size() > 2 && start[0] == 'P' && " \t\r\n#"sv.find(start[2]) != std::string_view::npos) {
    if (start[1] >= '1' && start[1] <= '6') return Format{"PNM", detail::decode_pnm};
    if (start[1] == 'f' || start[1] == 'F') return Format{"PFM", detail::decode_pfm};
  }
  return std::nullopt;
}

Image decode(const Path& path, bool header_only) {
  if (const auto arrays = find_memory_file(path).arrays)
    return with_prefix(path, [&] { return as_image(*arrays, header_only); });
  const auto format = find_format(path);
  if (!format) {
    throw InputError(fmt::format("{}: {}", path.string(),
                                 is_empty(path) ? "is empty" : "is not a PNG, JPEG, TIFF, PNM or PFM image"));
  }
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) throw SystemError(fmt::format("{}: cannot open: {}", path.string(), last_system_error()));
  return with_prefix(fmt::format("{}: cannot be read as {}", path.string(), format->name), [&] {
    return format->decode({path, file.get(), header_only});
  });
}

}  // namespace

bool detail::Decoding::begin(Image& image, double min_bits_a_pixel) const {
  check_image_size(image.layout.size);
  if (min_bits_a_pixel * static_cast<double>(image.layout.size.pixels()) > 8 * static_cast<double>(file_size(path)))
    throw InputError("the file ends early");
  if (!header_only) image.allocate();
  return !header_only;
}

std::optional<std::string_view> image_format_of(const Path& path) {
  const auto format = find_format(path);
  return format ? std::optional(format->name) : std::nullopt;
}

bool has_image_extension(const Path& path) {
  if (find_memory_file(path).arrays) return true;
  return has_extension(path, {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pbm", ".pgm", ".ppm", ".pnm", ".pfm"});
}

Image read_image(const Path& path) { return decode(path, false); }

ImageLayout read_image_layout(const Path& path) { return decode(path, true).layout; }

void check_image_size(ImageSize size) {
  if (size.rows < 1 || size.columns < 1) throw InputError(fmt::format("its size is {}", to_text(size)));
  if (std::max(size.rows, size.columns) > max_image_side || size.pixels() > max_image_pixels) {
    throw InputError(fmt::format("{} is over the limit of {} pixels a side and {} in all", to_text(size),
                                 max_image_side, max_image_pixels));
  }
}

std::string to_text(ImageSize size) { return fmt::format("{}x{}", size.columns, size.rows); }

}  // namespace tessera::io
