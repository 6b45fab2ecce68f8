#include "io/matlab/version5.hpp"

#include <byteswap.h>
#include <fmt/core.h>
#include <matio.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.hpp"

// After a header, the file is a row of elements: a type, a length and the contents, padded to 8 bytes. An array's
// contents are elements too: its flags, its extents, its name, and then its values or the arrays that it holds.
namespace tessera::io {
namespace {

constexpr Index header_bytes = 128;
constexpr Index tag_bytes = 8;
constexpr int max_depth = 64;

/// A part of the file, read forwards and unpacked on the way if it is compressed.
class Stream {
 public:
  Stream(const File& file, Index first, Index end, bool is_swapped, bool is_packed)
      : file_(file), next_(first), end_(end), is_swapped_(is_swapped), is_packed_(is_packed) {
    if (is_packed && inflateInit(&zlib_) != Z_OK) throw std::bad_alloc();
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { inflateEnd(&zlib_); }

  [[nodiscard]] Index position() const { return is_packed_ ? static_cast<Index>(zlib_.total_out) : next_; }

  /// 0 past the end.
  Index word() {
    std::uint32_t word = 0;
    const auto bytes = std::as_writable_bytes(std::span(&word, 1));
    if (is_packed_) unpack(bytes);
    if (!is_packed_ && next_ + 4 <= end_) read_stored(bytes);
    return is_swapped_ ? bswap_32(word) : word;
  }

  /// False if the stream ends first.
  bool skip_to(Index place) {
    if (!is_packed_) return (next_ = std::max(next_, place)) <= end_;
    for (std::array<std::byte, 16384> dropped; position() < place;) {
      if (!unpack(std::span(dropped).first(std::min(std::ssize(dropped), place - position())))) return false;
    }
    return true;
  }

 private:
  void read_stored(std::span<std::byte> bytes) {
    file_.read(next_, bytes);
    next_ += std::ssize(bytes);
  }

  bool unpack(std::span<std::byte> bytes) {
    zlib_.next_out = reinterpret_cast<Bytef*>(bytes.data());
    zlib_.avail_out = static_cast<uInt>(bytes.size());
    while (zlib_.avail_out > 0) {
      const int status = inflate(&zlib_, Z_NO_FLUSH);
      if (status == Z_STREAM_END) break;
      if (status != Z_OK && status != Z_BUF_ERROR) throw InputError("is damaged: its checksum is wrong");
      if (status == Z_OK) continue;
      if (next_ == end_) throw InputError("is damaged: an array ends early");
      packed_.resize(std::min(end_ - next_, mebibyte / 16));
      read_stored(packed_);
      zlib_.next_in = reinterpret_cast<Bytef*>(packed_.data());
      zlib_.avail_in = static_cast<uInt>(packed_.size());
    }
    return zlib_.avail_out == 0;
  }

  const File& file_;
  Index next_;
  Index end_;
  bool is_swapped_;
  bool is_packed_;
  z_stream zlib_{};
  std::vector<std::byte> packed_;
};

struct Tag {
  Index type;
  Index bytes;
  Index end;
};

Tag next_tag(Stream& stream, Index max_bytes) {
  const Index start = stream.position();
  const Index type = stream.word();
  // Up to four bytes of contents may share the tag.
  const bool is_small = type > 0xFFFF;
  const Index bytes = is_small ? type >> 16 : stream.word();
  if (bytes > (is_small ? 4 : max_bytes))
    throw InputError(fmt::format("is damaged: a part of it claims {} bytes", bytes));
  return {type & 0xFFFF, bytes, start + tag_bytes + (is_small ? 0 : divide_up(bytes, tag_bytes) * tag_bytes)};
}

/// The product of an array's extents.
double next_size(Stream& stream, const Tag& array) {
  constexpr Index max_axes = 64;
  const auto extents = next_tag(stream, array.bytes);
  double size = 1;
  for (Index axis = 0; axis < std::min(extents.bytes / 4, max_axes); ++axis) size *= static_cast<double>(stream.word());
  stream.skip_to(extents.end);
  if (extents.type != MAT_T_INT32 && extents.type != MAT_T_UINT32)
    throw InputError("is damaged: an array has no extents");
  return size;
}

/// Takes the two parts that name a struct's fields.
Index next_field_count(Stream& stream, const Tag& array) {
  const auto length = next_tag(stream, array.bytes);
  const Index name_bytes = stream.word();
  stream.skip_to(length.end);
  const auto names = next_tag(stream, array.bytes);
  stream.skip_to(names.end);
  return name_bytes == 0 ? 0 : names.bytes / name_bytes;
}

/// Not every writer gets its lengths right, so those that are possible need add up only if `is_read_whole`.
void check_array(Stream& stream, const Tag& array, int depth, bool is_read_whole) {
  if (array.type != MAT_T_MATRIX || array.bytes == 0) return;
  if (depth > max_depth) throw InputError(fmt::format("its cells and structs nest more than {} deep", max_depth));
  const auto expect = [&](bool holds) {
    if (is_read_whole && !holds) throw InputError("is damaged: the parts of an array do not add up");
  };
  const auto flags = next_tag(stream, array.bytes);
  expect(flags.type == MAT_T_UINT32 && flags.bytes == 8);
  const Index kind = stream.word() & 0xFF;
  if (!stream.skip_to(flags.end)) return expect(false);
  double size = kind == MAT_C_OPAQUE ? 0 : next_size(stream, array);
  if (!stream.skip_to(next_tag(stream, array.bytes).end)) return expect(false);
  if (kind == MAT_C_STRUCT) size *= static_cast<double>(next_field_count(stream, array));
  if (kind != MAT_C_SPARSE && kind != MAT_C_OBJECT && size > static_cast<double>(array.bytes))
    throw InputError(fmt::format("is damaged: an array of {} bytes claims {:.0f} values", array.bytes, size));
  // The values may be a whole cube, which is not unpacked for this.
  if (!is_read_whole && depth == 1 && kind >= MAT_C_SPARSE && kind <= MAT_C_UINT64) return;
  const bool holds_arrays = kind == MAT_C_CELL || kind == MAT_C_STRUCT;
  double parts = 0;
  for (bool goes_on = true; goes_on && stream.position() + tag_bytes <= array.end; ++parts) {
    const auto part = next_tag(stream, array.bytes);
    expect(part.end <= array.end && (!holds_arrays || (part.type == MAT_T_MATRIX && part.bytes % tag_bytes == 0)));
    check_array(stream, part, depth + 1, is_read_whole);
    goes_on = stream.skip_to(part.end);
  }
  expect(stream.position() <= array.end && (!holds_arrays || parts == size));
}

}  // namespace

void check_version_5(const Path& path, std::optional<Index> max_unpacked_bytes) {
  const auto file = File::open_input(path);
  const Index size = file.size();
  char order = 0;
  file.read(header_bytes - 2, std::as_writable_bytes(std::span(&order, 1)));
  const bool is_swapped = order != 'I';
  with_prefix(path, [&] {
    for (Index start = header_bytes, end = 0; start + tag_bytes <= size; start = end) {
      Stream tag(file, start, size, is_swapped, false);
      const bool is_packed = tag.word() == MAT_T_COMPRESSED;
      end = start + tag_bytes + tag.word();
      if (end > size) {
        throw InputError(fmt::format("its arrays need {} bytes, but it holds {}; is the copy complete?", end, size));
      }
      Stream stream(file, is_packed ? start + tag_bytes : start, end, is_swapped, is_packed);
      constexpr Index tightest_deflation = 1032;
      check_array(stream, next_tag(stream, (end - start) * tightest_deflation), 1, max_unpacked_bytes.has_value());
      if (is_packed && max_unpacked_bytes && stream.skip_to(*max_unpacked_bytes + 1))
        throw InputError(fmt::format("unpacks to over {} MiB", *max_unpacked_bytes / mebibyte));
    }
  });
}

}  // namespace tessera::io
