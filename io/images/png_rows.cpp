#include "io/images/png_rows.hpp"

#include <libdeflate.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace tessera::io::detail {
namespace {

std::uint32_t big_endian_word(const std::uint8_t* bytes) {
  return std::uint32_t{bytes[0]} << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

/// Moves the contents of the first run of IDAT chunks to the start of `file`. Returns their size, or 0 for a bad chunk.
std::size_t join_data_chunks(std::span<std::uint8_t> file) {
  constexpr std::size_t signature_bytes = 8;
  // A chunk's length, type and checksum.
  constexpr std::size_t frame_bytes = 12;
  std::size_t joined = 0;
  for (std::size_t at = signature_bytes; at + frame_bytes <= file.size();) {
    const std::size_t length = big_endian_word(&file[at]);
    if (length > file.size() - at - frame_bytes) return 0;
    const std::uint8_t* const type = &file[at + 4];
    if (std::memcmp(type, "IDAT", 4) == 0) {
      if (libdeflate_crc32(0, type, 4 + length) != big_endian_word(type + 4 + length)) return 0;
      std::memmove(&file[joined], type + 4, length);
      joined += length;
    } else if (joined > 0) {
      break;
    }
    at += frame_bytes + length;
  }
  return joined;
}

/// Adds to each byte what `predict(left, above, above_left)` gives. `row` may overlap `filtered`, if it starts earlier.
template <int pixel_bytes, class Predict>
void add_predictions(const std::uint8_t* filtered, const std::uint8_t* above, Index bytes, std::uint8_t* row,
                     Predict predict) {
  std::array<std::uint8_t, pixel_bytes> left{};
  std::array<std::uint8_t, pixel_bytes> above_left{};
  for (Index pixel = 0; pixel < bytes; pixel += pixel_bytes) {
#pragma GCC unroll 6
    for (int k = 0; k < pixel_bytes; ++k) {
      const std::uint8_t upper = above[pixel + k];
      row[pixel + k] = left[k] = filtered[pixel + k] + predict(left[k], upper, above_left[k]);
      above_left[k] = upper;
    }
  }
}

/// The neighbour that is nearest to left + above - corner, by masks, since a branch would be mispredicted half the
/// time.
int paeth_prediction(int left, int above, int corner) {
  const int from_left = std::abs(above - corner);
  const int from_above = std::abs(left - corner);
  const int from_corner = std::abs(left + above - 2 * corner);
  const int other = above ^ ((above ^ corner) & -static_cast<int>(from_corner < from_above));
  return left ^ ((left ^ other) & -static_cast<int>(std::min(from_above, from_corner) < from_left));
}

/// Turns rows that each begin with their filter's number into dense rows of samples, in place.
template <int pixel_bytes>
bool undo_filters(std::uint8_t* samples, Index rows, Index bytes) {
  const std::vector<std::uint8_t> zeros(bytes);
  for (Index y = 0; y < rows; ++y) {
    const std::uint8_t* const filtered = samples + y * (bytes + 1) + 1;
    std::uint8_t* const row = samples + y * bytes;
    const auto undo = [&](auto predict) {
      add_predictions<pixel_bytes>(filtered, y == 0 ? zeros.data() : row - bytes, bytes, row, predict);
    };
    switch (filtered[-1]) {
      case 0: std::memmove(row, filtered, bytes); break;
      case 1: undo([](int left, int /*above*/, int /*corner*/) { return left; }); break;
      case 2: undo([](int /*left*/, int above, int /*corner*/) { return above; }); break;
      case 3: undo([](int left, int above, int /*corner*/) { return (left + above) >> 1; }); break;
      case 4: undo([](int left, int above, int corner) { return paeth_prediction(left, above, corner); }); break;
      default: return false;
    }
  }
  return true;
}

bool inflate_png_rows(const File& file, std::span<std::byte> rows) {
  // A much longer file holds something else too, for which no memory was set aside.
  const auto size = static_cast<std::size_t>(std::min(file.size(), std::ssize(rows) + std::ssize(rows) / 8 + mebibyte));
  const std::unique_ptr<std::uint8_t[]> stored(new std::uint8_t[size]);
  file.read(0, std::as_writable_bytes(std::span(stored.get(), size)));
  const std::size_t joined = join_data_chunks({stored.get(), size});
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return inflater && libdeflate_zlib_decompress(inflater.get(), stored.get(), joined, rows.data(), rows.size(),
                                                nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace

bool read_png_rows(const File& file, Image& image) {
  const auto& layout = image.layout;
  const auto undo = layout.pixel_bytes() == 1   ? undo_filters<1>
                    : layout.pixel_bytes() == 2 ? undo_filters<2>
                    : layout.pixel_bytes() == 3 ? undo_filters<3>
                                                : undo_filters<6>;
  image.bytes.resize(layout.bytes() + layout.size.rows);
  const bool is_read = inflate_png_rows(file, image.bytes) &&
                       undo(reinterpret_cast<std::uint8_t*>(image.bytes.data()), layout.size.rows, layout.row_bytes());
  image.bytes.resize(layout.bytes());
  if (is_read && layout.type == SampleType::uint16 && std::endian::native == std::endian::little) {
    for (auto& sample : std::span(reinterpret_cast<std::uint16_t*>(image.bytes.data()), image.bytes.size() / 2))
      sample = static_cast<std::uint16_t>(sample << 8 | sample >> 8);
  }
  return is_read;
}

}  // namespace tessera::io::detail
