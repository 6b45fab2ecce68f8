// Block matching with the default 7x7 box, in registers. One vector of columns moves down a block of rows, for 32
// disparities at a time, so that its running sums stay in the first-level cache. A box's sum and its disparity share a
// word, and one minimum finds the winner. Included once for each of Highway's targets, inside its namespace.

/// Lane i takes lane i + `places`; the last lanes are left over.
template <int places>
HWY_INLINE Words words_on(Words lanes) {
#if HWY_ARCH_X86 && HWY_MAX_BYTES == 64
  return Words{_mm512_permutexvar_epi16(hn::Iota(words, places).raw, lanes.raw)};
#else
  static_assert(2 * places < 16, "the shift must stay within a block and the next");
  const auto own = hn::BitCast(bytes, lanes);
  return hn::BitCast(words, hn::CombineShiftRightBytes<2 * places>(bytes, from_block<1>(own, own), own));
#endif
}

/// The pixels from `x` on, of the rows [first, end) of a band.
class BoxColumn {
 public:
  static constexpr int radius = SevenScratch::side / 2;
  static constexpr int pixels = byte_lanes - 2 * radius;

  BoxColumn(const Band& band, const SevenScratch& scratch, int x)
      : band_(band), scratch_(scratch), x_(x), columns_(static_cast<int>(band.pairs.size.columns)) {}

  template <int planes>
  void match() {
    for (auto& best : std::span(best_, band_.end - band_.first)) {
      best.costs[0] = best.costs[1] = hn::Set(boxes, barred >> key_bits);
      best.levels[0] = best.levels[1] = hn::Set(boxes, no_level);
    }
    const auto leftmost = candidates_at(x_, columns_, band_.search);
    const auto rightmost = candidates_at(std::min(x_ + pixels, columns_) - 1, columns_, band_.search);
    const bool overhangs = x_ < radius || x_ + pixels + radius > columns_;
    for (int first = leftmost.first; first <= rightmost.last; first += chunk) {
      const int count = std::min(chunk, rightmost.last + 1 - first);
      if (overhangs || band_.search.clip < 8 * planes || first < rightmost.first || first + count - 1 > leftmost.last) {
        find_tags(first, count);
        offer<planes, false>(first, count);
      } else {
        offer<planes, true>(first, count);
      }
    }
    store();
  }

 private:
  static constexpr int key_bits = 5;
  static constexpr int chunk = 1 << key_bits;
  static constexpr int barred = UINT16_MAX;

  /// Of the even pixels, and of the odd ones.
  struct Best {
    // GCC would compile an implicit constructor for the baseline target, where it cannot inline NEON's vectors.
    HWY_INLINE Best() {}

    Boxes costs[2];
    Boxes levels[2];
  };

  /// A pixel's tag is the disparity's place in the chunk, or `barred` if its match lies outside the right image.
  void find_tags(int first, int count) {
    for (int d = 0; d < count; ++d) {
      const auto lane_of = [&](int right_x) HWY_ATTR {
        return hn::Set(boxes, std::clamp(right_x + band_.search.first + first + d - x_, -1, byte_lanes));
      };
      for (int half = 0; half < 2; ++half) {
        const auto lanes = hn::Iota(boxes, 0) + hn::Iota(boxes, half);
        const auto is_outside = hn::RebindMask(words, hn::Or(lanes<lane_of(0), lanes> lane_of(columns_ - 1)));
        tags_[d][half] = hn::IfThenElse(is_outside, hn::Set(words, barred), hn::Set(words, d));
      }
    }
  }

  /// The boxes of one row are compared while the next row is summed, since the two in a chain would wait on each other.
  /// A plain chunk needs no clipping, and touches no edge.
  template <int planes, bool is_plain>
  HWY_NOINLINE void offer(int first, int count) {
    const auto clip = hn::Set(bytes, band_.search.clip);
    const Index stride = scratch_.right.stride;
    const int first_lane = std::max(0, radius - x_);
    const int last_lane = std::min(byte_lanes - 1, columns_ - 1 + radius - x_);
    const auto is_before = hn::FirstN(bytes, first_lane);
    const auto is_inside = hn::FirstN(bytes, last_lane + 1);
    const int rows = band_.end - band_.first + 2 * radius;
    HWY_ALIGN std::uint8_t sums[chunk][byte_lanes] = {};
    HWY_ALIGN std::uint8_t ring[SevenScratch::side][chunk][byte_lanes] = {};
    for (int turn = 0; turn <= rows; ++turn) {
      const int row = std::min(turn, rows - 1);
      Bytes left[planes];
      for (int plane = 0; plane < planes; ++plane)
        left[plane] = hn::LoadU(bytes, scratch_.left.below(row).plane(plane) + x_);
      const std::uint8_t* const right = scratch_.right.below(row).planes + x_ + band_.search.count - 1 - first;
      auto& distances = ring[turn % SevenScratch::side];
      const auto move_down = [&](Index d, Bytes sum) HWY_ATTR {
        auto entering = hamming<planes>(bytes, left, right - d, stride);
        if (!is_plain) entering = hn::Min(entering, clip);
        hn::Store(sum - hn::Load(bytes, distances[d]) + entering, bytes, sums[d]);
        hn::Store(entering, bytes, distances[d]);
      };
      if (turn < SevenScratch::side) {
        for (Index d = 0; d < count; ++d) move_down(d, hn::Load(bytes, sums[d]));
        continue;
      }
      Words keys[2] = {hn::Set(words, barred), hn::Set(words, barred)};
      auto tag = hn::Zero(words);
      for (Index d = 0; d < count; ++d, tag += hn::Set(words, 1)) {
        const auto sum = hn::Load(bytes, sums[d]);
        auto repeated = sum;
        if constexpr (!is_plain) {
          repeated = hn::IfThenElse(is_before, hn::Set(bytes, sums[d][first_lane]), repeated);
          repeated = hn::IfThenElse(is_inside, repeated, hn::Set(bytes, sums[d][last_lane]));
        }
        // Eight columns hold two boxes: one lacks the last of them, and the other the first.
        const auto even = weigh_pairs<chunk, 0>(hn::BitCast(words, repeated));
        const auto odd = weigh_pairs<0, chunk>(hn::BitCast(words, repeated));
        const auto four = even + odd + words_on<1>(even + odd);
        const auto eight = four + words_on<2>(four);
        const Words lacking[2] = {words_on<3>(odd), even};
        for (int half = 0; half < 2; ++half) {
          keys[half] = hn::Min(keys[half],
                               is_plain ? eight + tag - lacking[half] : hn::Or(eight - lacking[half], tags_[d][half]));
        }
        move_down(d, sum);
      }
      keep_better(keys, first, best_[turn - SevenScratch::side]);
    }
  }

  static HWY_INLINE void keep_better(const Words* keys, int first, Best& best) {
    for (int half = 0; half < 2; ++half) {
      const auto cost = hn::BitCast(boxes, hn::ShiftRight<key_bits>(keys[half]));
      const auto winner = hn::BitCast(boxes, hn::And(keys[half], hn::Set(words, chunk - 1))) + hn::Set(boxes, first);
      best.levels[half] =
          hn::IfThenElse(cost < best.costs[half], winner * hn::Set(boxes, levels_per_pixel), best.levels[half]);
      best.costs[half] = hn::Min(cost, best.costs[half]);
    }
  }

  /// The lanes that are left over land where the next column will store its own.
  void store() const {
    const int count = std::min(byte_lanes, columns_ - x_);
    for (int y = band_.first; y < band_.end; ++y) {
      const Index index = band_.frame * band_.pairs.size.pixels() + Index{y} * columns_ + x_;
      const auto& best = best_[y - band_.first];
      store_interleaved(best.levels, count, band_.winners.levels + index);
      store_interleaved(best.costs, count, reinterpret_cast<std::int16_t*>(band_.winners.costs + index));
    }
  }

  const Band& band_;
  const SevenScratch& scratch_;
  int x_;
  int columns_;
  Words tags_[chunk][2];
  Best best_[SevenScratch::max_rows];
};

void match_with_box_of_seven(const Band& whole, const SevenScratch& scratch) {
  constexpr int radius = BoxColumn::radius;
  const auto& [pairs, search] = std::tie(whole.pairs, whole.search);
  const auto columns = static_cast<int>(pairs.size.columns);
  const int all_rows = whole.end - whole.first;
  const auto rows = static_cast<int>(divide_up(all_rows, divide_up(all_rows, SevenScratch::max_rows)));
  for (Band band = whole; band.first < whole.end; band.first = band.end) {
    band.end = std::min(whole.end, band.first + rows);
    for (int row = 0; row < band.end - band.first + 2 * radius; ++row) {
      const int y = clamped(band.first + row - radius, static_cast<int>(pairs.size.rows));
      transform_row(pairs.image(band.frame, 0), pairs.size, y, -radius, columns, scratch.left.below(row));
      transform_row(pairs.image(band.frame, 1), pairs.size, y, 1 - radius - search.first - search.count,
                    columns - search.first, scratch.right.below(row));
    }
    for (int x = 0; x < columns; x += BoxColumn::pixels) {
      BoxColumn column(band, scratch, x);
      switch (search.pattern) {
        case Pattern::checker24: column.match<3>(); break;
        case Pattern::grid16: column.match<2>(); break;
        case Pattern::dense48: column.match<6>(); break;
      }
    }
  }
}
