#include <zlib.h>

#include "base/error.hpp"
#include "io/images/image_file.hpp"
#include "tests/fuzz/targets.hpp"

namespace tessera::fuzz {
namespace {

std::string png_word(std::size_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
          static_cast<char>(value)};
}

std::string png_chunk(const std::string& type, const std::string& contents) {
  const auto body = type + contents;
  return png_word(contents.size()) + body +
         png_word(crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

/// With the filtered rows in two chunks.
std::string png_file(const std::string& header, const std::string& rows) {
  auto size = compressBound(rows.size());
  std::string stream(size, 0);
  const int status = compress(reinterpret_cast<Bytef*>(stream.data()), &size,
                              reinterpret_cast<const Bytef*>(rows.data()), rows.size());
  require(status == Z_OK, "cannot deflate");
  stream.resize(size);
  return "\x89PNG\r\n\x1A\n" + png_chunk("IHDR", header) + png_chunk("IDAT", stream.substr(0, size / 2)) +
         png_chunk("IDAT", stream.substr(size / 2)) + png_chunk("IEND", "");
}

}  // namespace

void image(const std::string& input, const Path& folder) {
  const auto path = saved(folder / "image", input);
  const auto layout = io::read_image_layout(path);
  // A packed format may truly hold so many, and they only take time.
  if (layout.size.pixels() > 100'000 && !input.starts_with('P')) return;
  const auto read = io::read_image(path);
  require(read.layout.size == layout.size && std::ssize(read.bytes) == layout.bytes(), "the header said otherwise");
}

/// A byte for the kind of samples, one for the width, and the filtered rows. A PNG's checksums would keep any change
/// of the file itself from reaching them.
void png_rows(const std::string& input, const Path& folder) {
  if (input.size() < 2) throw InputError("there is no image");
  const bool is_deep = (input[0] & 1) != 0;
  const bool is_rgb = (input[0] & 2) != 0;
  const std::size_t width = 1 + (input[1] & 15);
  const std::size_t row_bytes = 1 + width * (is_deep ? 2 : 1) * (is_rgb ? 3 : 1);
  const std::size_t height = (input.size() - 2) / row_bytes;
  const auto rows = input.substr(2, height * row_bytes);
  const auto header =
      png_word(width) + png_word(height) + std::string{is_deep ? '\20' : '\10', is_rgb ? '\2' : '\0', 0, 0, 0};
  const auto ours = io::read_image(saved(folder / "a.png", png_file(header, rows)));
  // A stream that is too long is left to libpng, which ignores the rest.
  const auto librarys = io::read_image(saved(folder / "b.png", png_file(header, rows + '\0')));
  require(ours.bytes == librarys.bytes, "libpng reads other samples");
}

}  // namespace tessera::fuzz
