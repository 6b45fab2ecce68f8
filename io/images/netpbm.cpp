#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/images/decoders.hpp"

namespace tessera::io::detail {
namespace {

[[noreturn]] void ends_early() { throw InputError("the file ends early"); }

/// The next character, where a comment counts as the end of its line.
int next_character(std::FILE* file) {
  int character = getc_unlocked(file);
  if (character != '#') return character;
  while (character != EOF && character != '\n' && character != '\r') character = getc_unlocked(file);
  return character;
}

/// Also takes the one blank that follows the word.
std::string next_word(std::FILE* file, std::size_t max_letters = 64) {
  std::string word;
  while (word.size() < max_letters) {
    const int character = next_character(file);
    if (character == EOF && word.empty()) ends_early();
    if (character != EOF && std::isspace(character) == 0) {
      word += static_cast<char>(character);
    } else if (!word.empty()) {
      break;
    }
  }
  return word;
}

Index next_integer(std::FILE* file, const char* what, Index min, Index max, std::size_t max_digits = 64) {
  const auto number = parse_integer(next_word(file, max_digits));
  if (!number || *number < min || *number > max) {
    throw InputError(fmt::format("{} is not a whole number from {} to {}", what, min, max));
  }
  return *number;
}

ImageSize next_size(std::FILE* file) {
  const Index columns = next_integer(file, "its width", 1, INT32_MAX);
  return {next_integer(file, "its height", 1, INT32_MAX), columns};
}

void read_bytes(std::FILE* file, std::span<std::byte> bytes) {
  if (std::fread(bytes.data(), 1, bytes.size(), file) != bytes.size()) ends_early();
}

/// A header that was written in text mode ends in CR LF, and so leaves one byte more than the samples need.
void skip_line_feed_before(const Decoding& decoding, Index sample_bytes) {
  if (static_cast<Index>(file_size(decoding.path)) - std::ftell(decoding.file) != sample_bytes + 1) return;
  std::fseek(decoding.file, -1, SEEK_CUR);
  if (getc_unlocked(decoding.file) == '\r') getc_unlocked(decoding.file);
}

void read_samples(const Decoding& decoding, std::endian order, Image& image) {
  skip_line_feed_before(decoding, image.layout.bytes());
  read_bytes(decoding.file, image.bytes);
  const Index width = sample_bytes(image.layout.type);
  if (order == std::endian::native || width == 1) return;
  for (auto sample = image.bytes.begin(); sample != image.bytes.end(); sample += width) {
    std::reverse(sample, sample + width);
  }
}

void read_bits(const Decoding& decoding, Image& image) {
  const auto [rows, columns] = image.layout.size;
  std::vector<std::byte> packed(divide_up(columns, 8));
  skip_line_feed_before(decoding, rows * std::ssize(packed));
  for (Index y = 0; y < rows; ++y) {
    read_bytes(decoding.file, packed);
    for (Index x = 0; x < columns; ++x) image.row(y)[x] = packed[x / 8] >> (7 - x % 8) & std::byte{1};
  }
}

void read_typed_samples(std::FILE* file, Index white, bool is_bitmap, Image& image) {
  const Index width = sample_bytes(image.layout.type);
  for (Index offset = 0; offset < std::ssize(image.bytes); offset += width) {
    const auto sample = static_cast<std::uint16_t>(next_integer(file, "a sample", 0, white, is_bitmap ? 1 : 64));
    if (width == 1) image.bytes[offset] = std::byte(sample);
    if (width == 2) std::memcpy(&image.bytes[offset], &sample, width);
  }
}

}  // namespace

Image decode_pnm(const Decoding& decoding) {
  const int kind = next_word(decoding.file).back() - '0';
  const bool is_bitmap = kind % 3 == 1;
  const auto size = next_size(decoding.file);
  const Index white = is_bitmap ? 1 : next_integer(decoding.file, "its greatest value", 1, UINT16_MAX);
  Image image{{size, kind % 3 == 0 ? 3 : 1, white > 255 ? SampleType::uint16 : SampleType::uint8}, {}};
  if (!decoding.begin(image, is_bitmap ? 1 : 8 * image.layout.channels)) return image;
  if (kind <= 3) {
    read_typed_samples(decoding.file, white, is_bitmap, image);
  } else if (is_bitmap) {
    read_bits(decoding, image);
  } else {
    read_samples(decoding, std::endian::big, image);
  }
  if (white >= 255) return image;
  for (auto& sample : image.bytes) {
    const Index level = (std::min(std::to_integer<Index>(sample), white) * 255 + white / 2) / white;
    sample = std::byte(is_bitmap ? 255 - level : level);
  }
  return image;
}

Image decode_pfm(const Decoding& decoding) {
  const int channels = next_word(decoding.file) == "PF" ? 3 : 1;
  Image image{{next_size(decoding.file), channels, SampleType::float32}, {}};
  // Middlebury's scale is 1/255 while its samples are pixels, so only the sign is used.
  const auto scale = parse_real(next_word(decoding.file));
  if (!scale || *scale == 0) throw InputError("its third line is not a scale, whose sign gives the byte order");
  if (decoding.begin(image, 32 * channels))
    read_samples(decoding, *scale < 0 ? std::endian::little : std::endian::big, image);
  return turn_upright(std::move(image), Orientation::flipped);
}

}  // namespace tessera::io::detail
