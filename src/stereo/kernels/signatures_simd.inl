// What both matchers do with a `SignatureRow`. Included once for each of Highway's targets, inside its namespace.

namespace hn = hwy::HWY_NAMESPACE;

using ByteTag = hn::CappedTag<std::uint8_t, widest_vector>;
using WordTag = hn::Repartition<std::uint16_t, ByteTag>;
using Bytes = hn::Vec<ByteTag>;
using Words = hn::Vec<WordTag>;
constexpr ByteTag bytes;
constexpr WordTag words;
constexpr int byte_lanes = hn::MaxLanes(bytes);
constexpr int word_lanes = byte_lanes / 2;

/// Fills `row` with the columns [first, end) of row `y`. Columns outside the image repeat the nearest signature.
HWY_NOINLINE static void transform_row(const std::uint8_t* image, ImageSize size, int y, int first, int end,
                                       const SignatureRow& row) {
  const auto columns = static_cast<int>(size.columns);
  const int inner_first = clamped(first, columns);
  const int inner_count = clamped(end - 1, columns) + 1 - inner_first;
  const int start = clamped(inner_first - first, end - first);
  std::array<Index, most_hamming_cost> offsets{};
  auto* offset = offsets.data();
  for (int dy = -census_radius; dy <= census_radius; ++dy) {
    copy_clamped(image + clamped(y + dy, static_cast<int>(size.rows)) * size.columns, columns,
                 inner_first - census_radius, inner_first + inner_count + census_radius,
                 row.patch + (dy + census_radius) * row.stride);
    for (int dx = -census_radius; dx <= census_radius; ++dx) {
      if (compares(row.pattern, dy, dx)) *offset++ = dy * row.stride + dx;
    }
  }
  const std::uint8_t* centres = row.patch + census_radius * (row.stride + 1);
  for (int plane = 0; plane <= row.bit_planes(); ++plane) {
    std::uint8_t* const stored = row.plane(plane);
    const bool is_grey = plane == row.bit_planes();
    for (int x = 0; x < inner_count; x += byte_lanes) {
      const auto centre = hn::LoadU(bytes, centres + x);
      auto bits = is_grey ? centre : hn::Zero(bytes);
      for (int bit = 0; bit < 8 && !is_grey; ++bit) {
        const auto is_less = hn::Lt(hn::LoadU(bytes, centres + x + offsets[8 * plane + bit]), centre);
        bits = hn::Or(bits, hn::IfThenElseZero(is_less, hn::Set(bytes, 1 << bit)));
      }
      hn::StoreU(bits, bytes, stored + start + x);
    }
    std::fill_n(stored, start, stored[start]);
    std::fill(stored + start + inner_count, stored + (end - first), stored[start + inner_count - 1]);
  }
}

template <int planes, class Tag>
HWY_INLINE hn::Vec<Tag> hamming(Tag tag, const hn::Vec<Tag>* left, const std::uint8_t* right, Index stride,
                                hn::Vec<Tag> clip) {
  auto distance = hn::Zero(tag);
  for (int plane = 0; plane < planes; ++plane) {
    distance += hn::PopulationCount(hn::Xor(left[plane], hn::LoadU(tag, right + plane * stride)));
  }
  return hn::Min(distance, clip);
}
