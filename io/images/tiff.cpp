#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "io/images/decoders.hpp"
#include "io/images/image_file.hpp"
#include "io/images/tiff_file.hpp"

namespace tessera::io::detail {
namespace {

class TiffReader : public TiffFile {
 public:
  using TiffFile::TiffFile;

  /// The type of grey or RGB samples that can be copied as they are stored.
  [[nodiscard]] std::optional<SampleType> plain_type() const {
    const auto colours = tag(TIFFTAG_PHOTOMETRIC);
    if (colours != PHOTOMETRIC_MINISBLACK && colours != PHOTOMETRIC_RGB) return std::nullopt;
    const auto bits = tag(TIFFTAG_BITSPERSAMPLE);
    const auto format = tag(TIFFTAG_SAMPLEFORMAT);
    if (format == SAMPLEFORMAT_IEEEFP && bits == 32) return SampleType::float32;
    if (format != SAMPLEFORMAT_UINT || (bits > 8 && bits != 16)) {
      throw InputError("its samples are neither unsigned integers of up to 8 or of 16 bits, nor 32-bit floats");
    }
    if (bits < 8) return std::nullopt;
    return bits == 8 ? SampleType::uint8 : SampleType::uint16;
  }

  void copy_samples(Image& image) {
    const auto [rows, columns] = image.layout.size;
    const bool tiled = TIFFIsTiled(get()) != 0;
    const auto tile = checked_tile(image.layout.size);
    const Index stored_channels = tag(TIFFTAG_SAMPLESPERPIXEL);
    if (stored_channels < image.layout.channels || stored_channels > image.layout.channels + 1) {
      throw InputError("it has " + std::to_string(stored_channels) + " bands, and so is neither grey nor RGB");
    }
    const bool planar = tag(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    const Index sample = sample_bytes(image.layout.type);
    const Index step = planar ? sample : stored_channels * sample;
    const Index pixel_bytes = image.layout.pixel_bytes();
    std::vector<std::byte> stored(tile.pixels() * step);
    for (int plane = 0; plane < (planar ? image.layout.channels : 1); ++plane) {
      for (Index top = 0; top < rows; top += tile.rows) {
        for (Index left = 0; left < columns; left += tile.columns) {
          check((tiled ? TIFFReadEncodedTile(get(), TIFFComputeTile(get(), left, top, 0, plane), stored.data(),
                                             std::ssize(stored))
                       : TIFFReadEncodedStrip(get(), TIFFComputeStrip(get(), top, plane), stored.data(),
                                              std::ssize(stored))) >= 0);
          for (Index y = 0; y < std::min(tile.rows, rows - top); ++y) {
            copy_pixels(&stored[y * tile.columns * step], step, planar ? sample : pixel_bytes,
                        std::min(tile.columns, columns - left),
                        image.row(top + y) + left * pixel_bytes + plane * sample, pixel_bytes);
          }
        }
      }
    }
  }

  /// The library renders palettes, inks, YCbCr and packed bits in 8-bit RGB.
  void render(Image& image) {
    const auto [rows, columns] = image.layout.size;
    checked_tile(image.layout.size);
    std::vector<std::uint32_t> rendered(rows * columns);
    // Asking for the file's own orientation keeps the rows as they are stored.
    check(TIFFReadRGBAImageOriented(get(), columns, rows, rendered.data(), tag(TIFFTAG_ORIENTATION), 1) != 0);
    auto sample = image.bytes.begin();
    for (const auto pixel : rendered) {
      for (int channel = 0; channel < image.layout.channels; ++channel) *sample++ = std::byte(pixel >> 8 * channel);
    }
  }

 private:
  /// Strips count as tiles of the image's width.
  ImageSize checked_tile(ImageSize image) const {
    ImageSize tile{std::min<Index>(image.rows, tag<std::uint32_t>(TIFFTAG_ROWSPERSTRIP)), image.columns};
    if (TIFFIsTiled(get()) != 0) tile = {tag<std::uint32_t>(TIFFTAG_TILELENGTH), tag<std::uint32_t>(TIFFTAG_TILEWIDTH)};
    check_image_size(tile);
    constexpr Index max_typical_tile = Index{4096} * 4096;
    if (tile.pixels() <= std::max(4 * image.pixels(), max_typical_tile)) return tile;
    throw InputError("its tiles of " + to_text(tile) + " are far larger than the image");
  }

  static void copy_pixels(const std::byte* from, Index from_step, Index bytes, Index count, std::byte* to,
                          Index to_step) {
    if (from_step == to_step && bytes == to_step) bytes *= std::exchange(count, 1);
    for (Index pixel = 0; pixel < count; ++pixel) std::memcpy(to + pixel * to_step, from + pixel * from_step, bytes);
  }
};

}  // namespace

Image decode_tiff(const Decoding& decoding) {
  TiffReader reader(decoding.path);
  const auto type = reader.plain_type();
  Image image{{.size = {reader.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH), reader.tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH)},
               .channels = reader.tag(TIFFTAG_PHOTOMETRIC) <= PHOTOMETRIC_MINISBLACK ? 1 : 3,
               .type = type.value_or(SampleType::uint8)},
              {}};
  const bool is_packed = reader.tag(TIFFTAG_COMPRESSION) != COMPRESSION_NONE;
  if (decoding.begin(image, is_packed ? 0 : reader.tag(TIFFTAG_BITSPERSAMPLE)))
    type ? reader.copy_samples(image) : reader.render(image);
  return turn_upright(std::move(image), orientation_of(reader.tag(TIFFTAG_ORIENTATION)));
}

}  // namespace tessera::io::detail
