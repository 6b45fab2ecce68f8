#include "io/rasters/tiff_samples.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/cubes/chunk_grid.hpp"
#include "io/cubes/raw_cube.hpp"

namespace tessera::io {
namespace {

constexpr double max_tile_bytes = 4096.0 * mebibyte;

std::optional<SampleType> tiff_sample_type(const TiffFile& tiff) {
  using enum SampleType;
  const auto format = tiff.tag(TIFFTAG_SAMPLEFORMAT);
  const auto types = format == SAMPLEFORMAT_UINT     ? std::vector{uint8, uint16, uint32, uint64}
                     : format == SAMPLEFORMAT_INT    ? std::vector{int8, int16, int32, int64}
                     : format == SAMPLEFORMAT_IEEEFP ? std::vector{float32, float64}
                                                     : std::vector<SampleType>();
  for (const auto type : types) {
    if (8 * sample_bytes(type) == tiff.tag(TIFFTAG_BITSPERSAMPLE)) return type;
  }
  return std::nullopt;
}

/// Strips count as tiles of the image's width. The array's axes are (band, line, sample) if each band has tiles of its
/// own, and else (line, sample, band).
struct TiffTiles {
  Path path;
  File file;
  CubeLayout layout;
  Index tile_lines = 0;
  Index tile_samples = 0;
  bool is_tiled = false;
  bool is_swapped = false;
  int compression = COMPRESSION_NONE;
  int predictor = PREDICTOR_NONE;
  std::vector<Index> offsets{};
  std::vector<Index> sizes{};

  [[nodiscard]] Index tile_bands() const { return layout.bands_last ? layout.bands : 1; }
  [[nodiscard]] Index line_bytes() const { return tile_samples * tile_bands() * sample_bytes(layout.type); }
  [[nodiscard]] bool is_deflated() const {
    return compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE;
  }
  [[nodiscard]] ChunkAxes axes() const { return layout.bands_last ? ChunkAxes{0, 1, 2} : ChunkAxes{1, 2, 0}; }
  [[nodiscard]] std::vector<Index> shape() const {
    return layout.bands_last ? std::vector{tile_lines, tile_samples, layout.bands}
                             : std::vector{Index{1}, tile_lines, tile_samples};
  }
  [[nodiscard]] Index across() const { return divide_up(layout.samples, tile_samples); }
  [[nodiscard]] Index down() const { return divide_up(layout.lines, tile_lines); }
  [[nodiscard]] Index number_at(const std::vector<Index>& origin) const {
    return (origin[axes().band] * down() + origin[axes().line] / tile_lines) * across() +
           origin[axes().sample] / tile_samples;
  }
  /// The last strip may stop with the image.
  [[nodiscard]] Index lines_in(Index tile) const {
    return std::min(tile_lines, layout.lines - tile / across() % down() * tile_lines);
  }

  [[noreturn]] void fail_on(Index tile, const std::string& cause) const {
    throw InputError(
        fmt::format("{}: is damaged or cut short: {} {} {}", path.string(), is_tiled ? "tile" : "strip", tile, cause));
  }

  void decode(const std::vector<Index>& origin, ChunkBuffers& buffers, const TakeSamples& take) const {
    const Index tile = number_at(origin);
    const Index size = sample_bytes(layout.type);
    const Index bytes = lines_in(tile) * line_bytes();
    if (!is_deflated()) return take(0, bytes / size, decode_by_library(tile, bytes, buffers));
    const auto stored = buffers.stored.reserve(sizes[tile]);
    file.read(offsets[tile], stored);
    const auto plain = inflate_chunk(stored, tile_lines * line_bytes(), buffers);
    if (std::ssize(plain) < bytes) fail_on(tile, "cannot be decompressed");
    const Index step = round_up(chunk_piece_bytes, line_bytes());
    for (Index first = 0; first < bytes; first += step) {
      const auto piece = undo_predictor(plain.subspan(first, std::min(step, bytes - first)), buffers.piece);
      take(first / size, std::ssize(piece) / size, piece.data());
    }
  }

  /// `lines` holds whole lines of a tile or strip.
  std::span<const std::byte> undo_predictor(std::span<std::byte> lines, ByteBuffer& buffer) const {
    const Index size = sample_bytes(layout.type);
    const Index count = line_bytes() / size;
    if (predictor == PREDICTOR_FLOATINGPOINT) {
      const auto samples = buffer.reserve(std::ssize(lines));
      for (Index at = 0; at < std::ssize(lines); at += line_bytes()) {
        undo_differences(lines.subspan(at, line_bytes()), 1, tile_bands());
        // The most significant bytes come first, whatever the file's byte order.
        unshuffle(&lines[at + (size - 1) * count], -count, count, size, &samples[at]);
      }
      return samples;
    }
    if (is_swapped) swap_byte_order(lines, size);
    for (Index at = 0; predictor == PREDICTOR_HORIZONTAL && at < std::ssize(lines); at += line_bytes())
      undo_differences(lines.subspan(at, line_bytes()), size, tile_bands());
    return lines;
  }

  const std::byte* decode_by_library(Index tile, Index bytes, ChunkBuffers& buffers) const try {
    // "O" reads the tiles' offsets only as they are needed.
    if (!buffers.decoder) buffers.decoder = std::make_shared<TiffFile>(path, "rmO");
    const auto& tiff = *static_cast<TiffFile*>(buffers.decoder.get());
    auto* const plain = buffers.plain.reserve(bytes).data();
    const auto read = is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    tiff.check(read(tiff.get(), static_cast<std::uint32_t>(tile), plain, bytes) == bytes);
    return plain;
  } catch (const InputError& error) {
    fail_on(tile, fmt::format("cannot be decompressed: {}", error.what()));
  }
};

bool has_known_coding(const TiffFile& tiff, const TiffTiles& tiles) {
  const auto colours = tiff.tag(TIFFTAG_PHOTOMETRIC);
  if ((colours != PHOTOMETRIC_MINISBLACK && colours != PHOTOMETRIC_RGB) ||
      tiff.tag(TIFFTAG_FILLORDER) != FILLORDER_MSB2LSB || tiff.tag<std::uint32_t>(TIFFTAG_IMAGEDEPTH) != 1)
    return false;
  if (tiles.is_deflated()) {
    return tiles.predictor == PREDICTOR_NONE || tiles.predictor == PREDICTOR_HORIZONTAL ||
           (tiles.predictor == PREDICTOR_FLOATINGPOINT && is_floating(tiles.layout.type));
  }
  constexpr std::array others = {COMPRESSION_NONE, COMPRESSION_LZW, COMPRESSION_ZSTD, COMPRESSION_LZMA,
                                 COMPRESSION_PACKBITS};
  return std::ranges::count(others, tiles.compression) > 0 && TIFFIsCODECConfigured(tiles.compression) != 0;
}

/// Returns false if a tile was never written.
bool find_tiles(const TiffFile& tiff, TiffTiles& tiles) {
  // The most that deflate can pack.
  constexpr Index max_ratio = 1032;
  const Index count = tiles.across() * tiles.down() * (tiles.layout.bands / tiles.tile_bands());
  const auto file_bytes = static_cast<std::uint64_t>(tiles.file.size());
  for (Index tile = 0; tile < count; ++tile) {
    const auto offset = TIFFGetStrileOffset(tiff.get(), static_cast<std::uint32_t>(tile));
    const auto size = TIFFGetStrileByteCount(tiff.get(), static_cast<std::uint32_t>(tile));
    if (offset == 0 || size == 0) return false;
    if (offset > file_bytes || size > file_bytes - offset) tiles.fail_on(tile, "lies beyond the end of the file");
    tiles.offsets.push_back(static_cast<Index>(offset));
    tiles.sizes.push_back(static_cast<Index>(size));
    const Index bytes = tiles.lines_in(tile) * tiles.line_bytes();
    if (tiles.compression == COMPRESSION_NONE ? tiles.sizes.back() < bytes
                                              : tiles.is_deflated() && tiles.sizes.back() < bytes / max_ratio)
      tiles.fail_on(tile, "is too short for its pixels");
  }
  return true;
}

void attach_uncompressed(Cube& cube, const std::shared_ptr<const TiffTiles>& tiles) {
  const ChunkGrid grid(cube.layout, tiles->shape(), tiles->axes());
  cube.lines_per_read = grid.lines_per_uncompressed_read();
  cube.read = [tiles, grid](LineRange lines, std::byte* samples) {
    const auto offset_of = [&](Index chunk) { return tiles->offsets[tiles->number_at(grid.origin(chunk))]; };
    grid.read_uncompressed(tiles->file, offset_of, lines, samples);
    const auto& layout = tiles->layout;
    if (tiles->is_swapped)
      swap_byte_order({samples, samples + lines.count * layout.line_bytes()}, sample_bytes(layout.type));
  };
}

}  // namespace

std::optional<CubeFile> open_tiff_samples(const TiffFile& tiff, const Path& path) {
  const auto type = tiff_sample_type(tiff);
  if (!type) return std::nullopt;
  const auto length = [&](std::uint32_t name) -> Index { return tiff.tag<std::uint32_t>(name); };
  const Index bands = tiff.tag(TIFFTAG_SAMPLESPERPIXEL);
  const CubeLayout layout{length(TIFFTAG_IMAGELENGTH), length(TIFFTAG_IMAGEWIDTH), bands, *type,
                          bands > 1 && tiff.tag(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG};
  with_prefix(path, [&] { check_limits(layout); });
  const auto tiles = std::make_shared<TiffTiles>(TiffTiles{path, File::open_input(path), layout});
  tiles->is_tiled = TIFFIsTiled(tiff.get()) != 0;
  tiles->is_swapped = TIFFIsByteSwapped(tiff.get()) != 0;
  tiles->compression = tiff.tag(TIFFTAG_COMPRESSION);
  if (tiles->is_deflated()) tiles->predictor = tiff.tag(TIFFTAG_PREDICTOR);
  tiles->tile_samples = tiles->is_tiled ? length(TIFFTAG_TILEWIDTH) : layout.samples;
  tiles->tile_lines = length(tiles->is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
  // A lone strip may be padded to its stated height, unless that only stands for "all lines".
  constexpr Index max_padded_bytes = 16 * mebibyte;
  if (!tiles->is_tiled && tiles->tile_lines > std::max(2 * layout.lines, max_padded_bytes / tiles->line_bytes()))
    tiles->tile_lines = layout.lines;
  const double tile_bytes = static_cast<double>(tiles->tile_lines) * static_cast<double>(tiles->line_bytes());
  if (tile_bytes == 0 || !has_known_coding(tiff, *tiles)) return std::nullopt;
  if (tile_bytes > max_tile_bytes && (tiles->is_tiled || tiles->compression != COMPRESSION_NONE)) return std::nullopt;
  if (!find_tiles(tiff, *tiles)) return std::nullopt;

  CubeFile file;
  file.format = "GeoTIFF";
  file.interleave = layout.bands_last ? "bip" : "by bands";
  file.cube.layout = layout;
  if (tiles->compression == COMPRESSION_NONE) {
    attach_uncompressed(file.cube, tiles);
    return file;
  }
  const Index buffer_bytes = std::ranges::max(tiles->sizes) + (tiles->tile_lines + 1) * tiles->line_bytes();
  file.chunks = std::make_shared<CubeChunks>(
      CubeChunks{{tiles->shape(), true, buffer_bytes + chunk_piece_bytes, std::bind_front(&TiffTiles::decode, tiles)},
                 tiles->axes()});
  attach_chunks(file.cube, *file.chunks);
  return file;
}

}  // namespace tessera::io
