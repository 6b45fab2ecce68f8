// SGM's costs. Included once for each of Highway's targets, inside its namespace.
//
// Where a pixel's disparities fill V vectors, lane i of vector k holds disparity i V + k. The neighbouring disparities
// then lie in the same lane of the neighbouring vectors, and only the first and the last vector need a shift.

/// Sorts a row by its columns' remainders under division by `vectors`, into runs of `length`.
template <int fixed_vectors>
HWY_NOINLINE void deinterleave(const std::uint8_t* HWY_RESTRICT row, Index any_vectors, Index length,
                               std::uint8_t* HWY_RESTRICT sorted) {
  const Index vectors = fixed_vectors > 0 ? fixed_vectors : any_vectors;
  for (Index phase = 0; phase < vectors; ++phase) {
    for (Index i = 0; i < length; ++i) sorted[phase * length + i] = row[i * vectors + phase];
  }
}

/// The signatures of a strip, and the costs that follow from them.
class StripCosts {
 public:
  explicit StripCosts(const SharedStrip& strip)
      : pairs_(strip.pairs),
        frame_(strip.frame),
        search_(strip.settings.search),
        scratch_(strip.scratch),
        columns_(static_cast<int>(pairs_.size.columns)),
        vectors_(static_cast<int>(divide_up(search_.count, byte_lanes))),
        run_length_(static_cast<int>(divide_up(columns_ + vectors_ * byte_lanes - 1, vectors_))),
        loaded_length_(
            static_cast<int>(round_up((strip.tile_columns + search_.window) / vectors_ + 2 + byte_lanes, byte_lanes))),
        top_(std::max(0, strip.rows.top - search_.radius())),
        bottom_(std::min(static_cast<int>(pairs_.size.rows), strip.rows.bottom + search_.radius())),
        places_(max_pixels + 2 * vectors_) {
    for (int j = 0; j < std::ssize(places_); ++j) places_[j] = j % vectors_ * loaded_length_ + j / vectors_;
    for (unsigned both = 0; both < distances_.size(); ++both)
      distances_[both] = std::popcount((both >> 4 ^ both) & 15) * weight();
  }

  /// Transforms one of so many shares of the rows.
  void transform(int share, int shares) const {
    const int depth = vectors_ * byte_lanes;
    Arena sizes(nullptr);
    std::ignore = SignatureRow(sizes, columns_ + depth, search_.pattern);
    std::vector<std::byte> block(sizes.bytes());
    Arena arena(block.data());
    const SignatureRow right(arena, columns_ + depth, search_.pattern);
    const auto sort = vectors_ == 1   ? deinterleave<1>
                      : vectors_ == 2 ? deinterleave<2>
                      : vectors_ == 4 ? deinterleave<4>
                                      : deinterleave<0>;
    const int rows = bottom_ - top_;
    for (int y = top_ + rows * share / shares; y < top_ + rows * (share + 1) / shares; ++y) {
      auto left = scratch_.left.below(1 + y - top_);
      left.patch = right.patch;
      transform_row(pairs_.image(frame_, 0), pairs_.size, y, 0, columns_, left);
      transform_row(pairs_.image(frame_, 1), pairs_.size, y, 1 - search_.first - depth, columns_ - search_.first,
                    right);
      for (int plane = 0; plane <= right.bit_planes(); ++plane) {
        // Disparities rise towards the left.
        std::reverse(right.plane(plane), right.plane(plane) + columns_ + depth - 1);
        sort(right.plane(plane), vectors_, run_length_, right_row(y) + plane * scratch_.right_stride);
      }
    }
  }

  /// Row `y` may lie just outside the strip, and its ends may be overrun by a pixel. The values are then arbitrary.
  [[nodiscard]] const std::uint8_t* left_greys(int y) const {
    return scratch_.left.below(1 + std::min(y, bottom_ - 1) - top_).plane(scratch_.left.bit_planes());
  }

  /// Readies `compare` for the pixels [first, end) of a row. It then finds all that they need at fixed distances.
  void load(int y, int first, int end) {
    const auto left = scratch_.left.below(1 + y - top_);
    for (int i = 0; i < end - first; i += byte_lanes) {
      for (int plane = 0; plane < left.bit_planes(); ++plane) {
        const auto bits = hn::LoadU(bytes, left.plane(plane) + first + i);
        hn::Store(hn::ShiftLeft<4>(bits), bytes, &left_[2 * plane][i]);
        hn::Store(hn::And(bits, hn::Set(bytes, 0xF0)), bytes, &left_[2 * plane + 1][i]);
      }
      const auto greys = hn::LoadU(bytes, left.plane(left.bit_planes()) + first + i);
      hn::Store(hn::Xor(greys, hn::Set(bytes, sign_bit)), bytes, &left_[2 * left.bit_planes()][i]);
    }
    const int skipped = (columns_ - end) / vectors_;
    const int count = (columns_ - first + vectors_ - 2) / vectors_ - skipped + byte_lanes;
    origin_ = columns_ - 1 - first - skipped * vectors_;
    for (int plane = 0; plane <= left.bit_planes(); ++plane) {
      const bool is_grey = plane == left.bit_planes();
      for (int phase = 0; phase < vectors_; ++phase) {
        const std::uint8_t* run = right_row(y) + plane * scratch_.right_stride + (phase * run_length_ + skipped);
        for (int i = 0; i < count; i += byte_lanes) {
          const auto bits = hn::LoadU(bytes, run + i);
          std::uint8_t* const stored = &right_[2 * plane][phase * loaded_length_ + i];
          hn::Store(is_grey ? hn::Xor(bits, hn::Set(bytes, sign_bit)) : hn::And(bits, hn::Set(bytes, 15)), bytes,
                    stored);
          if (!is_grey) hn::Store(hn::ShiftRight<4>(bits), bytes, stored + right_length);
        }
      }
    }
  }

  /// For `compare`, until the next `load`.
  [[nodiscard]] const std::int32_t* places() const { return &places_[origin_]; }

  /// Calls `take(k, costs)` for each vector of a loaded pixel. Four bits of its signature choose a table of distances,
  /// in which the right pixels' four bits are looked up.
  template <int planes, bool clips, class Take>
  HWY_INLINE void compare(Index pixel, const std::int32_t* places, int vectors, const Take& take) const {
    Bytes tables[2 * planes];
    for (int table = 0; table < 2 * planes; ++table)
      tables[table] = hn::LoadDup128(bytes, &distances_[left_[table][pixel]]);
    const hn::RebindToSigned<ByteTag> greys;
    const auto grey = hn::BitCast(greys, hn::Set(bytes, left_[2 * planes][pixel]));
#pragma GCC unroll 4
    for (int k = 0; k < vectors; ++k) {
      const std::uint8_t* const right = &right_[0][0] + places[k - pixel];
      auto distance = hn::TableLookupBytes(tables[0], hn::LoadU(bytes, right));
      for (int table = 1; table < 2 * planes; ++table)
        distance += hn::TableLookupBytes(tables[table], hn::LoadU(bytes, right + table * right_length));
      if (clips) distance = hn::Min(distance, hn::Set(bytes, search_.clip * weight()));
      const auto right_greys = hn::BitCast(greys, hn::LoadU(bytes, right + 2 * right_length * planes));
      const auto apart = hn::BitCast(bytes, hn::Abs(hn::SaturatedSub(grey, right_greys)));
      take(k, distance + hn::Min(apart, hn::Set(bytes, max_grey_cost)));
    }
  }

  /// The costs of the pixels [first, end) of a row under any pattern, clip and window, until the next call.
  const std::uint8_t* find(int y, int first, int end) {
    const int radius = search_.radius();
    const Index depth = Index{vectors_} * byte_lanes;
    costs_.resize((end - first + 2 * radius) * depth);
    if (radius == 0) return compare_pixels(y, first, end);
    sums_.assign(costs_.size(), 0);
    for (int dy = -radius; dy <= radius; ++dy) {
      compare_pixels(clamped(y + dy, static_cast<int>(pairs_.size.rows)), first - radius, end + radius);
      std::transform(sums_.begin(), sums_.end(), costs_.begin(), sums_.begin(), std::plus{});
    }
    const hn::Half<ByteTag> half;
    const auto reciprocal = hn::Set(words, window_reciprocal(search_.window));
    for (Index i = 0; i < (end - first) * depth; i += word_lanes) {
      auto sum = hn::Zero(words);
      for (int dx = 0; dx < search_.window; ++dx) sum += hn::LoadU(words, &sums_[i + dx * depth]);
      const auto mean = hn::BitCast(hn::RebindToSigned<WordTag>(), hn::MulHigh(sum, reciprocal));
      hn::StoreU(hn::DemoteTo(half, mean), half, &costs_[i]);
    }
    return costs_.data();
  }

 private:
  /// Grey levels are compared as signed bytes, whose saturated difference is one instruction.
  static constexpr std::uint8_t sign_bit = 0x80;

  [[nodiscard]] int weight() const { return max_hamming_cost / bits_of(search_.pattern); }
  [[nodiscard]] std::uint8_t* right_row(int y) const {
    return scratch_.right + (y - top_) * ((scratch_.left.bit_planes() + 1) * scratch_.right_stride);
  }

  template <int planes>
  HWY_NOINLINE void compare_pixels(int y, int first, int end) {
    load(y, std::max(0, first), std::min(columns_, end));
    std::uint8_t* stored = costs_.data();
    for (int x = first; x < end; ++x) {
      compare<planes, true>(clamped(x, columns_) - std::max(0, first), places(), vectors_,
                            [&](int /*k*/, Bytes costs) HWY_ATTR {
                              hn::StoreU(costs, bytes, stored);
                              stored += byte_lanes;
                            });
    }
  }

  const std::uint8_t* compare_pixels(int y, int first, int end) {
    switch (search_.pattern) {
      case Pattern::checker24: compare_pixels<3>(y, first, end); break;
      case Pattern::grid16: compare_pixels<2>(y, first, end); break;
      case Pattern::dense48: compare_pixels<6>(y, first, end); break;
    }
    return costs_.data();
  }

  /// One for each four bits of a signature, and one of grey levels.
  static constexpr int max_planes = bits_of(Pattern::dense48) / 4 + 1;
  static constexpr int max_pixels = SharedStrip::max_tile_columns + max_sgm_window;
  /// An odd number of cache lines, with room to pad each remainder's run.
  static constexpr Index right_length = round_up(max_pixels + 3 * max_disparities, 128) + widest_vector;

  alignas(widest_vector) std::uint8_t left_[max_planes][round_up(max_pixels, widest_vector)];
  alignas(widest_vector) std::uint8_t right_[max_planes][right_length];
  alignas(widest_vector) std::array<std::uint8_t, 256> distances_{};  ///< as (left bits, right bits)
  Pairs pairs_;
  Index frame_;
  Search search_;
  const SweepScratch& scratch_;
  int columns_;
  int vectors_;
  int run_length_;     ///< of each remainder's columns, in a whole right row
  int loaded_length_;  ///< the same in `right_`
  int top_;
  int bottom_;
  std::vector<std::int32_t> places_;  ///< in a plane of `right_`, of each loaded column from the right
  int origin_ = 0;
  std::vector<std::uint8_t> costs_;
  std::vector<std::uint16_t> sums_;
};
