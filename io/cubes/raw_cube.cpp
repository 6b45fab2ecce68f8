#include "io/cubes/raw_cube.hpp"

#include <byteswap.h>

namespace tessera::io {
namespace {

/// Below this, a read costs more in the call than in the bytes.
constexpr Index min_run_bytes = 16384;

template <class Word, class Swap>
void swap_words(std::span<std::byte> bytes, const Swap& swap) {
  for (Word& word : std::span(reinterpret_cast<Word*>(bytes.data()), bytes.size() / sizeof(Word))) word = swap(word);
}

}  // namespace

void swap_byte_order(std::span<std::byte> bytes, Index sample_bytes) {
  if (sample_bytes == 2) swap_words<std::uint16_t>(bytes, [](std::uint16_t word) { return bswap_16(word); });
  if (sample_bytes == 4) swap_words<std::uint32_t>(bytes, [](std::uint32_t word) { return bswap_32(word); });
  if (sample_bytes == 8) swap_words<std::uint64_t>(bytes, [](std::uint64_t word) { return bswap_64(word); });
}

void attach_raw_storage(Cube& cube, const RawStorage& storage) {
  cube.layout.bands_last = storage.interleave == Interleave::bip;
  const Index row_bytes = cube.layout.samples * sample_bytes(cube.layout.type);
  if (storage.interleave == Interleave::bsq) cube.lines_per_read = divide_up(min_run_bytes, row_bytes);
  cube.read = [storage, layout = cube.layout, row_bytes](LineRange lines, std::byte* samples) {
    const std::span bytes(samples, lines.count * layout.line_bytes());
    if (storage.interleave == Interleave::bsq) {
      for (Index band = 0; band < layout.bands; ++band) {
        storage.file->read_scattered(storage.offset_bytes + (band * layout.lines + lines.first) * row_bytes,
                                     lines.count, row_bytes, samples + band * row_bytes, layout.line_bytes());
      }
    } else {
      storage.file->read(storage.offset_bytes + lines.first * layout.line_bytes(), bytes);
    }
    if (storage.swapped) swap_byte_order(bytes, sample_bytes(layout.type));
  };
}

}  // namespace tessera::io
