#include "io/images/decoders.hpp"

// jpeglib.h needs <cstdio> before it, and jerror.h needs jpeglib.h.
#include <jpeglib.h>
#include <libexif/exif-data.h>

#include <jerror.h>

#include <array>
#include <memory>

#include "base/error.hpp"

namespace tessera::io::detail {
namespace {

constexpr int exif_marker = JPEG_APP0 + 1;

[[noreturn]] void refuse_jpeg(j_common_ptr jpeg) {
  std::array<char, JMSG_LENGTH_MAX> cause{};
  jpeg->err->format_message(jpeg, cause.data());
  throw InputError(cause.data());
}

/// The library only warns of lost data, and fills in grey.
void refuse_lost_data(j_common_ptr jpeg, int /*level*/) {
  for (const int code : {JWRN_JPEG_EOF, JWRN_HIT_MARKER, JWRN_HUFF_BAD_CODE, JWRN_MUST_RESYNC}) {
    if (jpeg->err->msg_code == code) refuse_jpeg(jpeg);
  }
}

struct JpegReader {
  JpegReader() {
    jpeg.err = jpeg_std_error(&errors);
    errors.error_exit = refuse_jpeg;
    errors.emit_message = refuse_lost_data;
    jpeg_create_decompress(&jpeg);
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&jpeg); }

  jpeg_error_mgr errors{};
  jpeg_decompress_struct jpeg{};
};

Orientation exif_orientation(const jpeg_decompress_struct& jpeg) {
  for (const auto* marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
        exif_data_new_from_data(marker->data, marker->data_length), exif_data_unref);
    const auto* entry = exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
    if (entry != nullptr && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2) {
      return orientation_of(exif_get_short(entry->data, exif_data_get_byte_order(exif.get())));
    }
  }
  return Orientation::upright;
}

/// Adobe's programs, and all that follow them, store the light that an ink leaves and not the ink.
void inks_to_rgb(std::span<const JSAMPLE> inks, bool inverted, JSAMPLE* rgb) {
  const auto light = [&](std::size_t i) { return inverted ? inks[i] : 255 - inks[i]; };
  for (std::size_t first = 0; first < inks.size(); first += 4) {
    for (std::size_t ink = 0; ink < 3; ++ink) *rgb++ = (light(first + ink) * light(first + 3) + 127) / 255;
  }
}

}  // namespace

Image decode_jpeg(const Decoding& decoding) {
  JpegReader reader;
  auto& jpeg = reader.jpeg;
  jpeg_stdio_src(&jpeg, decoding.file);
  jpeg_save_markers(&jpeg, exif_marker, 0xFFFF);
  jpeg_read_header(&jpeg, TRUE);
  if (jpeg.out_color_space == JCS_UNKNOWN) throw InputError("its colours are neither grey, RGB nor CMYK");
  const auto orientation = exif_orientation(jpeg);

  Image image{{.size = {jpeg.image_height, jpeg.image_width}, .channels = jpeg.num_components == 1 ? 1 : 3}, {}};
  // Huffman codes spend a bit or more on each block.
  if (decoding.begin(image, jpeg.arith_code != 0 ? 0 : 1.0 / DCTSIZE2)) {
    jpeg_start_decompress(&jpeg);
    std::vector<JSAMPLE> inks(jpeg.out_color_space == JCS_CMYK ? 4 * jpeg.output_width : 0);
    while (jpeg.output_scanline < jpeg.output_height) {
      auto* row = reinterpret_cast<JSAMPLE*>(image.row(jpeg.output_scanline));
      auto* target = inks.empty() ? row : inks.data();
      jpeg_read_scanlines(&jpeg, &target, 1);
      inks_to_rgb(inks, jpeg.saw_Adobe_marker != 0, row);
    }
  }
  return turn_upright(std::move(image), orientation);
}

}  // namespace tessera::io::detail
