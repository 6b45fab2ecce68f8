// Block matching with any box, and with sub-pixel steps. A row's distances update running column sums, which are bytes
// wherever they fit; the boxes are added from those. Included once for each of Highway's targets, inside its namespace.

/// The boxes of `byte_lanes` pixels: the even ones and the odd ones.
HWY_INLINE std::array<Words, 2> add_across(const std::uint8_t* sums, int radius) {
  const auto pairs_at = [&](int dx) HWY_ATTR { return hn::BitCast(words, hn::LoadU(bytes, sums + dx)); };
  const auto first = pairs_at(-radius);
  const auto last = pairs_at(radius);
  auto both = weigh_pairs<1, 1>(first);
  for (int dx = 2 - radius; dx <= radius; dx += 2) both += weigh_pairs<1, 1>(pairs_at(dx));
  return {both - hn::ShiftRight<8>(last), both - hn::And(first, hn::Set(words, 0xFF))};
}

/// The same, as the first half and the second.
HWY_INLINE std::array<Words, 2> add_across(const std::uint16_t* sums, int radius) {
  std::array halves = {hn::Zero(words), hn::Zero(words)};
  for (int dx = -radius; dx <= radius; ++dx) {
    halves[0] += hn::LoadU(words, sums + dx);
    halves[1] += hn::LoadU(words, sums + dx + word_lanes);
  }
  return halves;
}

/// The columns [first, end) of a band, with column sums of type `Sum`.
template <class Sum>
class Tile {
 public:
  Tile(const Band& band, const AnyBoxScratch& scratch, int first, int end)
      : band_(band),
        scratch_(scratch),
        first_(first),
        end_(end),
        sums_(static_cast<Sum*>(scratch.sums) + widest_vector) {}

  /// Finds the winners of the columns [from, to).
  void match(int from, int to) const {
    const auto& search = band_.search;
    const Index row_bytes = Index{search.count} * scratch_.tile_columns;
    std::fill_n(scratch_.distances, search.window * row_bytes, 0);
    std::fill_n(sums_, search.count * scratch_.sums_stride, 0);
    for (int y = band_.first - 2 * search.radius(), turn = 0; y < band_.end; ++y, ++turn) {
      add_row(clamped(y + search.radius(), static_cast<int>(band_.pairs.size.rows)),
              scratch_.distances + turn % search.window * row_bytes);
      if (y < band_.first) continue;
      repeat_ends();
      for (int x = from; x < to; x += byte_lanes) choose(y, x, std::min(byte_lanes, to - x));
    }
  }

 private:
  static constexpr bool is_narrow = sizeof(Sum) == 1;

  void add_row(int y, std::uint8_t* ring) const {
    const auto& [pairs, search] = std::tie(band_.pairs, band_.search);
    transform_row(pairs.image(band_.frame, 0), pairs.size, y, first_, end_, scratch_.left);
    transform_row(pairs.image(band_.frame, 1), pairs.size, y, first_ - search.first - search.count + 1,
                  end_ - search.first, scratch_.right);
    switch (search.pattern) {
      case Pattern::checker24: return replace_distances<3>(ring);
      case Pattern::grid16: return replace_distances<2>(ring);
      case Pattern::dense48: return replace_distances<6>(ring);
    }
  }

  template <int planes>
  HWY_NOINLINE void replace_distances(std::uint8_t* ring) const {
    const hn::Repartition<Sum, ByteTag> tag;
    const hn::Rebind<std::uint8_t, decltype(tag)> narrow;
    constexpr int lanes = hn::MaxLanes(tag);
    const int count = band_.search.count;
    const auto clip = hn::Set(narrow, band_.search.clip);
    const Index right_stride = scratch_.right.stride;
    const Index sums_stride = scratch_.sums_stride;
    for (int x = 0; x < end_ - first_; x += lanes) {
      hn::Vec<decltype(narrow)> left[planes];
      for (int plane = 0; plane < planes; ++plane) left[plane] = hn::Load(narrow, scratch_.left.plane(plane) + x);
      const std::uint8_t* right = scratch_.right.planes + x + count - 1;
      Sum* sums = sums_ + x;
      for (int d = 0; d < count; ++d, --right, ring += lanes, sums += sums_stride) {
        const auto entering = hn::Min(hamming<planes>(narrow, left, right, right_stride), clip);
        const auto leaving = hn::Load(narrow, ring);
        hn::Store(entering, narrow, ring);
        if constexpr (is_narrow) {
          hn::Store(hn::Load(tag, sums) + entering - leaving, tag, sums);
        } else {
          hn::Store(hn::Load(tag, sums) + hn::PromoteTo(tag, entering) - hn::PromoteTo(tag, leaving), tag, sums);
        }
      }
    }
  }

  void repeat_ends() const {
    const hn::CappedTag<Sum, 16> tag;
    constexpr int lanes = hn::MaxLanes(tag);
    const Index stride = scratch_.sums_stride;
    const int columns = end_ - first_;
    for (int dx = 0; dx < band_.search.radius(); dx += lanes) {
      for (Sum *row = sums_, *end = sums_ + band_.search.count * stride; row < end; row += stride) {
        hn::StoreU(hn::Set(tag, row[0]), tag, row - dx - lanes);
        hn::StoreU(hn::Set(tag, row[columns - 1]), tag, row + columns + dx);
      }
    }
  }

  struct Best {
    Boxes costs[2];
    Boxes levels[2];
  };

  template <bool near_edge>
  HWY_INLINE Best search_at(int x, int radius) const {
    const auto& search = band_.search;
    const auto columns = static_cast<int>(band_.pairs.size.columns);
    // The greatest and the least level of each lane, held to what 16 bits can tell apart.
    const auto level_bound = [&](int half, int disparity) HWY_ATTR {
      const auto lane = is_narrow ? hn::Iota(boxes, 0) + hn::Iota(boxes, half) : hn::Iota(boxes, half * word_lanes);
      const int near = std::clamp(disparity, -2 * widest_vector, max_disparities);
      return hn::ShiftLeft<4>(lane + hn::Set(boxes, near));
    };
    static_assert(levels_per_pixel == 1 << 4);
    const auto none = hn::Set(boxes, no_level);
    const auto worst = hn::Set(boxes, INT16_MAX);
    Best best{{worst, worst}, {none, none}};
    auto level = hn::Zero(boxes);
    const Sum* sums = sums_ + x - first_;
    for (int d = 0; d < search.count; ++d, sums += scratch_.sums_stride) {
      const auto halves = add_across(sums, radius);
      for (int half = 0; half < 2; ++half) {
        auto cost = hn::BitCast(boxes, halves[half]);
        if constexpr (near_edge) {
          const auto is_outside = hn::Or(level > level_bound(half, x - search.first),
                                         level < level_bound(half, x - search.first - columns + 1));
          cost = hn::IfThenElse(is_outside, worst, cost);
        }
        best.levels[half] = hn::IfThenElse(cost < best.costs[half], level, best.levels[half]);
        best.costs[half] = hn::Min(cost, best.costs[half]);
      }
      level += hn::Set(boxes, levels_per_pixel);
    }
    return best;
  }

  static void store_halves(const Boxes* halves, int count, std::int16_t* to) {
    if (is_narrow) return store_interleaved(halves, count, to);
    std::memcpy(to, halves, count * sizeof(std::int16_t));
  }

  HWY_NOINLINE void choose(int y, int x, int count) const {
    const auto& search = band_.search;
    const auto columns = static_cast<int>(band_.pairs.size.columns);
    const bool near_edge = candidates_at(x, columns, search).last + 1 < search.count ||
                           candidates_at(x + count - 1, columns, search).first > 0;
    const auto best = near_edge ? search_at<true>(x, search.radius()) : search_at<false>(x, search.radius());
    const Index index = band_.frame * band_.pairs.size.pixels() + Index{y} * columns + x;
    store_halves(best.levels, count, band_.winners.levels + index);
    store_halves(best.costs, count, reinterpret_cast<std::int16_t*>(band_.winners.costs + index));
    for (int lane = 0; band_.subpixel && lane < count; ++lane) interpolate(x + lane, index + lane);
  }

  void interpolate(int x, Index index) const {
    const auto& search = band_.search;
    const auto [first, last] = candidates_at(x, static_cast<int>(band_.pairs.size.columns), search);
    const int winner = winner_of(band_.winners.levels[index]);
    if (winner <= first || winner >= last) return;
    const auto box = [&](int d) {
      const Sum* sums = sums_ + d * scratch_.sums_stride + x - first_;
      return std::accumulate(sums - search.radius(), sums + search.radius() + 1, 0);
    };
    band_.winners.levels[index] += subpixel_offset(box(winner - 1), band_.winners.costs[index], box(winner + 1));
  }

  const Band& band_;
  const AnyBoxScratch& scratch_;
  int first_;
  int end_;
  Sum* sums_;
};

void match_with_any_box(const Band& band, const AnyBoxScratch& scratch) {
  const auto& search = band.search;
  const auto columns = static_cast<int>(band.pairs.size.columns);
  for (int from = 0; from < columns;) {
    const int first = std::max(0, from - search.radius());
    const int end = std::min(columns, first + scratch.tile_columns);
    const int to = end < columns ? end - search.radius() : columns;
    if (column_sums_fit_bytes(search)) {
      Tile<std::uint8_t>(band, scratch, first, end).match(from, to);
    } else {
      Tile<std::uint16_t>(band, scratch, first, end).match(from, to);
    }
    from = to;
  }
}
