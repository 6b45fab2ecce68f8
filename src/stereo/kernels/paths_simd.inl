// SGM's paths along a segment of a row. Included once for each of Highway's targets, inside its namespace.
//
// Hirschmueller's recurrence adds to a pixel's cost the price of the cheapest way to reach its disparity, which is at
// most the penalty P2 of a jump. Here it is written in terms of the saving on that jump, which takes one saturated
// subtraction. With L for a path's costs at the pixel before,
//   saving = max(0, min(L) + P2 - min(L[d], L[d - 1] + P1, L[d + 1] + P1)), and the next L[d] = cost + P2 - saving.

using Spread = SweepScratch::Spread;
using Minima = SweepScratch::Minima;
constexpr hn::Repartition<Spread, ByteTag> spreads;
constexpr hn::Full128<std::uint8_t> one_block;

HWY_INLINE Bytes spread(Spread value) { return hn::BitCast(bytes, hn::Set(spreads, value)); }

/// Up to this P2, a byte holds the sum of two savings, and that of a path's cost and P2. The P2 in the next L is the
/// same for all disparities, so this constant may then stand in for it.
constexpr int max_small_penalty = (UINT8_MAX - max_hamming_cost - max_grey_cost) / 2;

/// A pixel's cost takes six bits. The downward sweep keeps, in the other two, the carries of the sum of its savings.
constexpr int carry_unit = 64;
static_assert(max_hamming_cost + max_grey_cost < carry_unit);

/// A key has a sum of paths in its upper bits. Its lowest four tell which of 16 vectors of words it is from.
constexpr int key_scale = 16;
constexpr int vectors_per_key = 8;
/// Keeps every key positive.
constexpr int key_bias = 1100 * key_scale;
constexpr int key_bias_of_padding = 45000;

/// A step of grey level has a sign.
constexpr int grey_steps = 2 * UINT8_MAX + 1;

/// What is the same for every pixel.
struct PathTables {
  PathTables(const Settings& settings, bool is_general)
      : disparities(settings.search.count),
        vectors(static_cast<int>(divide_up(disparities, byte_lanes))),
        subpixel(settings.refinement.subpixel) {
    for (int step = -UINT8_MAX; step <= UINT8_MAX; ++step) {
      const auto [by_one, by_more] = penalties_at(std::abs(step), settings.smoothing);
      penalties[UINT8_MAX + step] = by_one * 0x01010101U;
      penalties[grey_steps + UINT8_MAX + step] = by_more * 0x01010101U;
      penalties[2 * grey_steps + UINT8_MAX + step] = by_more;
    }
    for (int d = 0; d < vectors * byte_lanes; ++d) {
      const int k = d % vectors;
      const int lane = d / vectors;
      // Widening sends the upper half of each block of 16 bytes to a second vector.
      const int half = lane % 16 / 8;
      const int word = lane / 16 * 8 + lane % 8;
      key_places[d + 1] = k * byte_lanes + half * word_lanes + word;
      key_offsets[key_places[d + 1]] =
          d < disparities ? key_bias + half * vectors_per_key + k % vectors_per_key : key_bias_of_padding;
      raises[k * byte_lanes + lane] = d >= disparities ? UINT8_MAX : is_general ? 0 : max_small_penalty;
      if (k == 0 && half == 0) first_disparities[word] = d;
    }
  }

  HWY_ALIGN std::uint8_t raises[max_disparities];  ///< added to the costs; they bar the padding
  HWY_ALIGN std::uint16_t key_offsets[max_disparities];
  HWY_ALIGN std::uint16_t first_disparities[word_lanes];
  std::uint16_t key_places[max_disparities + 2] = {};  ///< by disparity, from -1
  Spread penalties[3 * grey_steps];  ///< for each step of grey level P1 spread, then P2 spread, then P2 as a number
  int disparities;
  int vectors;
  bool subpixel;
};

/// Consecutive pixels of a row. Every array but `partial_sums` is placed so that index x is what pixel x needs.
struct Segment {
  Index first;
  Index end;  ///< past the last pixel, in the direction of the sweep
  Index direction;
  Index left;                 ///< the lowest column
  const std::uint8_t* costs;  ///< in the general case
  const std::uint8_t* greys;
  const std::uint8_t* greys_before;       ///< of the row before
  std::uint8_t* path_costs[sweep_paths];  ///< the row's own path has one line, which is not indexed
  Minima* minima[sweep_paths];
  std::uint8_t* partial_sums;  ///< of the first pixel
  Winners winners;
};

/// The lesser of each lane's values in all blocks of 128 bits.
template <class Tag>
HWY_INLINE auto fold_blocks(Tag /*tag*/, hn::Vec<Tag> lanes) {
  if constexpr (hn::MaxLanes(Tag()) * sizeof(hn::TFromD<Tag>) > 16) {
    const hn::Half<Tag> half;
    return fold_blocks(half, hn::Min(hn::LowerHalf(half, lanes), hn::UpperHalf(half, lanes)));
  } else {
    return lanes;
  }
}

/// The same among a block's groups of four bytes. Every group gets the result.
template <class Block>
HWY_INLINE Block fold_groups(Block lanes) {
  const hn::DFromV<Block> tag;
  const hn::Full128<Spread> groups;
  lanes = hn::Min(lanes, hn::BitCast(tag, hn::Shuffle1032(hn::BitCast(groups, lanes))));
  return hn::Min(lanes, hn::BitCast(tag, hn::Shuffle2301(hn::BitCast(groups, lanes))));
}

/// Interleaves two vectors in lanes of `tag`, and halves each one's lanes by taking minima. Four vectors are thus
/// reduced together, in hardly more steps than one.
template <class Tag>
HWY_INLINE Bytes merge_minima(Tag tag, Bytes a, Bytes b) {
  return hn::Min(hn::BitCast(bytes, hn::InterleaveLower(tag, hn::BitCast(tag, a), hn::BitCast(tag, b))),
                 hn::BitCast(bytes, hn::InterleaveUpper(tag, hn::BitCast(tag, a), hn::BitCast(tag, b))));
}

/// Takes a line one pixel on, in place, and calls `take(k, savings)` for each vector. Returns the lanes' minima.
template <bool is_general, class Take>
HWY_INLINE Bytes follow(std::uint8_t* line, Bytes minimum_before, const Spread* penalties, const Bytes* costs,
                        int vectors, const Take& take) {
  const auto barred = hn::Set(bytes, UINT8_MAX);
  const auto by_one = spread(penalties[0]);
  const auto by_more = spread(penalties[grey_steps]);
  const auto last = hn::Load(bytes, line + Index{vectors - 1} * byte_lanes);
  auto own = hn::Load(bytes, line);
  auto below = hn::CombineShiftRightBytes<15>(bytes, last, from_block<byte_lanes / 16 - 1>(last, barred));
  const auto above_last = hn::CombineShiftRightBytes<1>(bytes, from_block<1>(barred, own), own);
  auto minimum = barred;
#pragma GCC unroll 4
  for (int k = 0; k < vectors; ++k, line += byte_lanes) {
    const auto above = k + 1 == vectors ? above_last : hn::Load(bytes, line + byte_lanes);
    const auto cheapest = hn::Min(own, hn::SaturatedAdd(hn::Min(below, above), by_one));
    const auto saving = is_general ? hn::SaturatedSub(by_more, cheapest - minimum_before)
                                   : hn::SaturatedSub(minimum_before + by_more, cheapest);
    const auto along = is_general ? hn::SaturatedAdd(costs[k], by_more - saving) : costs[k] - saving;
    hn::Store(along, bytes, line);
    minimum = k == 0 ? along : hn::Min(minimum, along);
    take(k, saving);
    below = own;
    own = above;
  }
  return minimum;
}

/// The sums of a pixel's paths at each disparity, less what is common to all, and the least of them.
class Choice {
 public:
  HWY_INLINE Choice(const PathTables& tables, int vectors, std::uint16_t* keys)
      : tables_(tables), vectors_(vectors), keys_(keys) {}

  /// Adds two vectors of bytes, with these weights, to the sums of the next vector.
  template <int a_weight, int b_weight>
  HWY_INLINE void add(Bytes a, Bytes b) {
    lower_ +=
        weigh_pairs<a_weight * key_scale, b_weight * key_scale>(hn::BitCast(words, hn::InterleaveLower(bytes, a, b)));
    upper_ +=
        weigh_pairs<a_weight * key_scale, b_weight * key_scale>(hn::BitCast(words, hn::InterleaveUpper(bytes, a, b)));
  }

  /// With large penalties the sums span so much that the padding's bias alone would not keep it from winning.
  template <bool is_general>
  HWY_INLINE void offer(int k) {
    const auto key_of = [&](Words& sums, int place) HWY_ATTR {
      const auto offsets = hn::Load(words, tables_.key_offsets + place);
      auto keys = sums + offsets;
      if (is_general) keys = hn::Or(keys, hn::VecFromMask(words, offsets == hn::Set(words, key_bias_of_padding)));
      hn::Store(keys, words, keys_ + place);
      sums = hn::Zero(words);
      return keys;
    };
    const auto lesser = hn::Min(key_of(lower_, k * byte_lanes), key_of(upper_, k * byte_lanes + word_lanes));
    best_ = k % vectors_per_key == 0 ? lesser : hn::Min(best_, lesser);
    if (k + 1 < vectors_ && (k + 1) % vectors_per_key != 0) return;
    const auto disparities = hn::Load(words, tables_.first_disparities) + hn::Set(words, k - k % vectors_per_key) +
                             hn::And(best_, hn::Set(words, vectors_per_key - 1)) +
                             hn::And(best_, hn::Set(words, vectors_per_key)) * hn::Set(words, vectors_);
    const auto sums = hn::ShiftRight<4>(best_);
    const auto found = hn::Min(hn::ZipLower(spreads, disparities, sums), hn::ZipUpper(spreads, disparities, sums));
    winners_ = k < vectors_per_key ? found : hn::Min(winners_, found);
  }

  /// The least of these has the least sum in its upper half, and the first disparity of that sum in its lower.
  [[nodiscard]] HWY_INLINE auto winners() const { return winners_; }

 private:
  const PathTables& tables_;
  int vectors_;
  std::uint16_t* keys_;
  Words lower_ = hn::Zero(words);
  Words upper_ = hn::Zero(words);
  Words best_ = hn::Zero(words);
  hn::Vec<decltype(spreads)> winners_ = hn::Zero(spreads);
};

/// The winners of a segment. They are finished together, since a division would hold up each pixel's successor.
class SegmentWinners {
 public:
  HWY_INLINE void add(const PathTables& tables, Index pixel, unsigned found, const std::uint16_t* keys) {
    found_[pixel] = found;
    before_[pixel] = keys[tables.key_places[found & 0xFFFF]];
    after_[pixel] = keys[tables.key_places[(found & 0xFFFF) + 2]];
  }

  /// `costs` hold what is common to all of a pixel's sums. The offsets are `subpixel_offset`'s, whose small quotients
  /// floats give exactly.
  HWY_NOINLINE void store(const PathTables& tables, Index count, Level* HWY_RESTRICT levels,
                          std::uint16_t* HWY_RESTRICT costs) const {
    const int last = tables.subpixel ? tables.disparities - 1 : 0;
    for (Index pixel = 0; pixel < count; ++pixel) {
      const auto winner = static_cast<int>(found_[pixel] & 0xFFFF);
      const auto sum = static_cast<int>(found_[pixel] >> 16);
      const int rise = before_[pixel] / key_scale - sum;
      const int both = max_of(1, rise + after_[pixel] / key_scale - sum);
      const float vertex = static_cast<float>(2 * levels_per_pixel * rise + both) / static_cast<float>(2 * both);
      const int offset = max_of(1, static_cast<int>(vertex)) - levels_per_pixel / 2;
      levels[pixel] = static_cast<Level>(winner * levels_per_pixel + (winner > 0 && winner < last ? offset : 0));
      costs[pixel] += sum;
    }
  }

 private:
  std::uint32_t found_[SharedStrip::max_tile_columns];
  std::uint16_t before_[SharedStrip::max_tile_columns];
  std::uint16_t after_[SharedStrip::max_tile_columns];
};

/// What becomes of a pixel's sums: outside the strip nothing, and inside it they are stored on the way down.
enum class Use { nothing, store, choose };

/// Follows half of the `paths` along a segment. To choose, it takes the costs from the partial sums. The general case
/// allows any costs and penalties. `fixed_vectors` is 0 if that is known only at run time.
///
/// Reducing a vector to one value is a long chain of steps, on which a core would stall. So a pixel's reductions are
/// done piece by piece between the steps of the next pixel.
template <int paths, bool is_general, int fixed_vectors, Use use>
HWY_NOINLINE void sweep_segment(const PathTables& tables, const StripCosts& strip, const Segment segment) {
  constexpr int max_vectors = fixed_vectors > 0 ? fixed_vectors : max_disparities / byte_lanes;
  constexpr int paths_per_term = is_general ? 1 : 2;
  constexpr int terms = paths / 2 / paths_per_term;
  const int vectors = fixed_vectors > 0 ? fixed_vectors : tables.vectors;
  const Index depth = Index{vectors} * byte_lanes;
  const Index direction = use == Use::nothing ? segment.direction : use == Use::store ? 1 : -1;
  const std::int32_t* const places = strip.places();
  // The neighbouring rows' lines may belong to other threads, and share cache lines with this one.
  HWY_ALIGN std::uint8_t along_row[max_vectors * byte_lanes];
  std::memcpy(along_row, segment.path_costs[0], depth);
  auto minima_so_far = spread((*segment.minima[0])[0]);
  const auto store_minima = [&](hn::Vec<decltype(one_block)> folded, Index x, bool is_of_a_pixel) HWY_ATTR {
    alignas(16) static constexpr std::uint8_t each_four_times[] = {0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3};
    const auto minima = hn::TableLookupBytes(folded, hn::Load(one_block, each_four_times));
    for (int path = 1; is_of_a_pixel && path < paths / 2; ++path)
      hn::Store(minima, one_block, reinterpret_cast<std::uint8_t*>(segment.minima[path] + x));
    return hn::GetLane(hn::BitCast(hn::Full128<Spread>(), minima));
  };
  HWY_ALIGN std::uint16_t keys[max_vectors * byte_lanes];
  auto winners = hn::Zero(spreads);
  SegmentWinners found;

  std::uint8_t* partial = segment.partial_sums;
  for (Index x = segment.first; x != segment.end; x += direction) {
    const auto minima_in_block = fold_blocks(bytes, minima_so_far);
    const auto winners_in_block = fold_blocks(spreads, winners);
    Bytes costs[max_vectors], raised[max_vectors], savings[terms][max_vectors];
    const auto take_costs = [&](int k, Bytes own) HWY_ATTR {
      costs[k] = own;
      raised[k] = hn::SaturatedAdd(own, hn::Load(bytes, tables.raises + Index{k} * byte_lanes));
    };
    if constexpr (use == Use::choose) {
#pragma GCC unroll 4
      for (int k = 0; k < vectors; ++k) {
        constexpr Index bytes_ahead = 4096;
        const std::uint8_t* stored = partial + Index{2} * k * byte_lanes;
        hwy::Prefetch(stored - bytes_ahead);
        if (byte_lanes == widest_vector) hwy::Prefetch(stored - bytes_ahead + byte_lanes);
        take_costs(k, hn::And(hn::Load(bytes, stored), hn::Set(bytes, carry_unit - 1)));
      }
    } else if constexpr (is_general) {
      for (int k = 0; k < vectors; ++k)
        take_costs(k, hn::LoadU(bytes, segment.costs + ((x - segment.left) * vectors + k) * byte_lanes));
    } else {
      strip.compare<bits_of(Pattern::checker24) / 8, false>(x - segment.left, places, vectors, take_costs);
    }
    const auto folded = fold_groups(minima_in_block);
    const auto last_winner = fold_groups(winners_in_block);

    const Spread* const penalties = tables.penalties + UINT8_MAX - segment.greys[x];
    unsigned jumps = 0;
    const auto follow_path = [&](int path, Spread minimum, int grey_before) HWY_ATTR __attribute__((always_inline)) {
      jumps += penalties[2 * grey_steps + grey_before];
      return follow<is_general>(path == 0 ? along_row : segment.path_costs[path] + x * depth, spread(minimum),
                                penalties + grey_before, raised, vectors, [&](int k, Bytes saving) HWY_ATTR {
                                  auto& term = savings[path / paths_per_term][k];
                                  term = is_general || path % 2 == 1 ? saving : term + saving;
                                });
    };
    auto diagonals = hn::Zero(bytes);
    if constexpr (paths == 8) {
      const auto leftwards = follow_path(3, segment.minima[3][x][3], segment.greys_before[x + 1]);
      diagonals = merge_minima(bytes, follow_path(2, segment.minima[2][x][2], segment.greys_before[x - 1]), leftwards);
    }
    const Spread row_minimum = store_minima(folded, x - direction, x != segment.first);
    if (use == Use::choose && x != segment.first)
      found.add(tables, x + 1 - segment.left, hn::GetLane(last_winner), keys);
    const auto vertical = follow_path(1, segment.minima[1][x][1], segment.greys_before[x]);
    const auto straight = merge_minima(bytes, follow_path(0, row_minimum, segment.greys[x - direction]), vertical);

    if constexpr (use == Use::choose) {
      segment.winners.costs[x] += jumps;
      Choice choice(tables, vectors, keys);
#pragma GCC unroll 4
      for (int k = 0; k < vectors; ++k) {
        const std::uint8_t* stored = partial + Index{2} * k * byte_lanes;
        // Four times the first byte is the cost of four paths, and undoes the carries of the second.
        const auto with_carries = hn::Load(bytes, stored);
        choice.add<4, -1>(paths == 8 && !is_general ? with_carries + costs[k] : with_carries,
                          hn::Load(bytes, stored + byte_lanes));
        if constexpr (paths == 8 && is_general) choice.add<4, 0>(costs[k], costs[k]);
        for (int term = 0; term < terms; term += 2)
          choice.add<-1, -1>(savings[term][k], terms > 1 ? savings[(term + 1) % terms][k] : hn::Zero(bytes));
        choice.offer<is_general>(k);
      }
      winners = choice.winners();
      partial -= 2 * depth;
    } else if constexpr (use == Use::store) {
#pragma GCC unroll 4
      for (int k = 0; k < vectors; ++k, partial += Index{2} * byte_lanes) {
        auto sum = savings[0][k];
        auto with_carries = costs[k];
        // An addition that does not carry is marked, since the savings are taken off.
        for (int term = 1; term < terms; ++term) {
          const auto saturated = hn::SaturatedAdd(sum, savings[term][k]);
          sum += savings[term][k];
          with_carries += hn::IfThenElseZero(sum == saturated, hn::Set(bytes, carry_unit));
        }
        hn::Stream(with_carries, bytes, partial);
        hn::Stream(sum, bytes, partial + byte_lanes);
      }
      segment.winners.costs[x] = jumps - 256 * (terms - 1) - key_bias / key_scale;
    }
    minima_so_far = merge_minima(words, straight, diagonals);
  }
  const Index last = segment.end - direction;
  (*segment.minima[0])[0] = store_minima(fold_groups(fold_blocks(bytes, minima_so_far)), last, true);
  std::memcpy(segment.path_costs[0], along_row, depth);
  if constexpr (use == Use::choose) {
    found.add(tables, 0, hn::GetLane(fold_groups(fold_blocks(spreads, winners))), keys);
    found.store(tables, segment.first - segment.end, segment.winners.levels + last, segment.winners.costs + last);
  }
}
