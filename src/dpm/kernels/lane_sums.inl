// Compiled once for each instruction set, inside its namespace.

/// The sums of the lanes of four vectors of floats, as one vector of four.
template <class Tag, class Vector>
HWY_INLINE auto sum_each(Tag tag, Vector a, Vector b, Vector c, Vector d) {
  const hn::Repartition<double, Tag> pairs;
  const auto ab = hn::BitCast(pairs, hn::InterleaveLower(tag, a, b) + hn::InterleaveUpper(tag, a, b));
  const auto cd = hn::BitCast(pairs, hn::InterleaveLower(tag, c, d) + hn::InterleaveUpper(tag, c, d));
  const auto sums =
      hn::BitCast(tag, hn::InterleaveLower(pairs, ab, cd)) + hn::BitCast(tag, hn::InterleaveUpper(pairs, ab, cd));
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return sums;
  } else {
    const hn::Half<Tag> half;
    const auto halves = hn::LowerHalf(half, sums) + hn::UpperHalf(half, sums);
    if constexpr (hn::MaxLanes(Tag()) == 8) {
      return halves;
    } else {
      const hn::Half<decltype(half)> quarter;
      return hn::LowerHalf(quarter, halves) + hn::UpperHalf(quarter, halves);
    }
  }
}
