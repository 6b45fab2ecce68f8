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
// Each release of Highway adds targets, so the code that depends on the width asks for it, and never for a target's
// name.
static_assert(byte_lanes == HWY_MAX_BYTES && !HWY_HAVE_SCALABLE, "the kernels need whole vectors of a fixed width");

/// The lanes of `low` and then `high`, from the `blocks`-th block of 16 on.
template <int blocks>
HWY_INLINE Bytes from_block(Bytes high, Bytes low) {
  if constexpr (blocks == 0 || 16 * blocks == byte_lanes) {
    return blocks == 0 ? low : high;
  } else {
#if HWY_ARCH_X86 && HWY_MAX_BYTES == 64
    return Bytes{_mm512_alignr_epi64(high.raw, low.raw, 2 * blocks)};
#else
    static_assert(byte_lanes <= 32, "joining halves is right only for a vector of two blocks");
    return hn::ConcatLowerUpper(bytes, high, low);
#endif
  }
}

/// The two bytes of each word, times these weights, and added.
template <int even, int odd>
HWY_INLINE Words weigh_pairs(Words pairs) {
#if HWY_ARCH_X86 && HWY_MAX_BYTES == 64
  return Words{_mm512_maddubs_epi16(pairs.raw, _mm512_set1_epi16(odd * 256 + (even & 0xFF)))};
#elif HWY_ARCH_X86 && HWY_MAX_BYTES == 32
  return Words{_mm256_maddubs_epi16(pairs.raw, _mm256_set1_epi16(odd * 256 + (even & 0xFF)))};
#else
  return hn::And(pairs, hn::Set(words, 0xFF)) * hn::Set(words, even & 0xFFFF) +
         hn::ShiftRight<8>(pairs) * hn::Set(words, odd & 0xFFFF);
#endif
}

/// Transforms `count` pixels of the middle row of `row.patch`, into the planes from column `start` on.
template <Pattern pattern>
HWY_NOINLINE void transform_patch(const SignatureRow& row, int start, int count) {
  constexpr int side = 2 * census_radius + 1;
  const Index stride = row.stride;
  const std::uint8_t* corner = row.patch;
  for (std::uint8_t *stored = row.planes + start, *end = stored + count; stored < end;
       stored += byte_lanes, corner += byte_lanes) {
    const auto centre = hn::LoadU(bytes, corner + census_radius * (stride + 1));
    auto bits = hn::Zero(bytes);
    int bit = 0;
#pragma GCC unroll 49
    for (int place = 0; place < side * side; ++place) {
      if (!compares(pattern, place / side - census_radius, place % side - census_radius)) continue;
      const auto is_less = hn::Lt(hn::LoadU(bytes, corner + place / side * stride + place % side), centre);
      bits = hn::IfThenElse(is_less, bits + hn::Set(bytes, 1 << bit % 8), bits);
      if (++bit % 8 != 0) continue;
      hn::StoreU(bits, bytes, stored + (bit / 8 - 1) * stride);
      bits = hn::Zero(bytes);
    }
    hn::StoreU(centre, bytes, stored + bit / 8 * stride);
  }
}

/// Fills `row` with the columns [first, end) of row `y`. Columns outside the image repeat the nearest signature.
HWY_NOINLINE static void transform_row(const std::uint8_t* image, ImageSize size, int y, int first, int end,
                                       const SignatureRow& row) {
  const auto columns = static_cast<int>(size.columns);
  const int inner_first = clamped(first, columns);
  const int inner_count = clamped(end - 1, columns) + 1 - inner_first;
  const int start = clamped(inner_first - first, end - first);
  for (int dy = -census_radius; dy <= census_radius; ++dy) {
    copy_clamped(image + clamped(y + dy, static_cast<int>(size.rows)) * size.columns, columns,
                 inner_first - census_radius, inner_first + inner_count + census_radius,
                 row.patch + (dy + census_radius) * row.stride);
  }
  switch (row.pattern) {
    case Pattern::checker24: transform_patch<Pattern::checker24>(row, start, inner_count); break;
    case Pattern::grid16: transform_patch<Pattern::grid16>(row, start, inner_count); break;
    case Pattern::dense48: transform_patch<Pattern::dense48>(row, start, inner_count); break;
  }
  for (int plane = 0; plane <= row.bit_planes(); ++plane) {
    std::uint8_t* const stored = row.plane(plane);
    std::fill_n(stored, start, stored[start]);
    std::fill(stored + start + inner_count, stored + (end - first), stored[start + inner_count - 1]);
  }
}
