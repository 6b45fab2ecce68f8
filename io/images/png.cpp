#include <png.h>

#include <bit>

#include "base/error.hpp"
#include "io/images/decoders.hpp"
#include "io/images/png_rows.hpp"

namespace tessera::io::detail {
namespace {

[[noreturn]] void refuse_png(png_structp png, png_const_charp cause) {
  const bool at_end = std::feof(static_cast<std::FILE*>(png_get_error_ptr(png))) != 0;
  throw InputError(at_end ? "the file ends early" : cause);
}

void ignore_png_warning(png_structp /*png*/, png_const_charp /*warning*/) {}

struct PngReader {
  explicit PngReader(std::FILE* file)
      : png(png_create_read_struct(PNG_LIBPNG_VER_STRING, file, refuse_png, ignore_png_warning)) {
    if (info == nullptr) throw std::bad_alloc();
    png_init_io(png, file);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  png_structp png;
  png_infop info = png_create_info_struct(png);
};

}  // namespace

Image decode_png(const Decoding& decoding) {
  const PngReader reader(decoding.file);
  const auto& [png, info] = reader;
  // libpng would allocate whatever length a chunk of text or metadata claims, and none of them is used.
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
  png_read_info(png, info);
  constexpr double tightest_deflation = 1032;
  const int stored_bits = png_get_channels(png, info) * png_get_bit_depth(png, info);
  const bool has_palette = png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE;
  png_set_expand(png);
  png_set_strip_alpha(png);
  if (std::endian::native == std::endian::little) png_set_swap(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);

  Image image{{.size = {png_get_image_height(png, info), png_get_image_width(png, info)},
               .channels = png_get_channels(png, info),
               .type = png_get_bit_depth(png, info) == 16 ? SampleType::uint16 : SampleType::uint8},
              {}};
  Decoding{decoding.path, decoding.file, true}.begin(image, stored_bits / tightest_deflation);
  if (decoding.header_only) return image;
  const bool is_stored_as_read = passes == 1 && !has_palette && stored_bits == 8 * image.layout.pixel_bytes();
  if (is_stored_as_read && read_png_rows(File::open_input(decoding.path), image)) return image;
  image.allocate();
  for (int pass = 0; pass < passes; ++pass) {
    for (Index y = 0; y < image.layout.size.rows; ++y) {
      png_read_row(png, reinterpret_cast<png_bytep>(image.row(y)), nullptr);
    }
  }
  return image;
}

}  // namespace tessera::io::detail
