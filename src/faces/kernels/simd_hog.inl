// Part of stages_simd.cpp: the dense HOG of one registered face.
//
// A row of pixels is stored by phase: first every pixel whose x is a multiple of the cell side, then those one further
// on, and so forth. The warp can make them in any order, and in this one every sum over a cell is of whole vectors.

class Lattice {
 public:
  explicit Lattice(int side_px)
      : side_(side_px),
        strips_(side_px / cell_px),
        nodes_(2 * strips_),
        width_(static_cast<int>(round_up(side_px, lanes))),
        row_pitch_(width_ + 2 * margin),
        columns_(zeros<float>(width_)),
        inside_(zeros<float>(width_)),
        pixels_(zeros<float>(Index{kept_pixel_rows} * row_pitch_)),
        votes_(zeros<float>(Index{3} * bins * row_pitch_)),
        cells_(zeros<float>(Index{2} * kept_cell_rows * bins * cell_pitch + lanes)),
        blocks_(zeros<std::int32_t>(Index{nodes_ + 2 * padding} * block_row_pitch + 2 * lanes)) {
    for (int i = 0; i < side_; ++i) {
      const int x = i % strips_ * cell_px + i / strips_;
      columns_[i] = static_cast<float>(x);
      inside_[i] = x > 0 && x < side_ - 1 ? 1 : 0;
    }
  }

  void describe(const Warp& warp, const Crop& crop, const std::uint8_t* pixels) {
    pair_rows(crop, pixels);
    std::fill_n(votes_of(carried, 0) - margin, bins * row_pitch_, 0.0F);
    clear(narrow, -1);
    clear(wide, -1);
    for (int strip = 0, y = 0; strip < strips_; ++strip) {
      for (; y <= std::min((strip + 1) * cell_px, side_ - 1); ++y) warp_row(warp, crop, y);
      vote(strip);
      add_node_row(2 * strip, even);
      add_node_row(2 * strip + 1, odd);
    }
    add_node_row(nodes_, carried);
    clear(wide, nodes_);
    normalise_row(nodes_ - 1);
  }

  /// The feature pairs of a node lie `pair_pitch` apart. Those up to `padding` nodes outside are 0.
  [[nodiscard]] std::int32_t* block(int y, int x) const {
    return &blocks_[(y + padding) * block_row_pitch + lanes_ahead + x];
  }

  static constexpr int padding = max_overhang + patch_reach;
  static constexpr int lanes_ahead = 16;
  static constexpr int pair_pitch = 2 * max_registered_px / cell_px + lanes_ahead;
  /// An odd number of cache lines, so that rows fall into different sets.
  static constexpr int block_row_pitch = block_pairs * pair_pitch + lanes_ahead;
  static_assert(2 * padding <= lanes_ahead);

 private:
  static constexpr int margin = 48;
  static constexpr int cell_pitch = pair_pitch;
  /// Only the last few rows are kept, which stay in the first-level cache.
  static constexpr int kept_pixel_rows = 8;
  static constexpr int kept_cell_rows = 4;
  enum { even, odd, carried };
  enum { narrow, wide };

  template <class T>
  static Aligned<T> zeros(Index count) {
    auto values = hwy::AllocateAligned<T>(count);
    std::fill_n(values.get(), count, T{});
    return values;
  }

  [[nodiscard]] float* pixel_row(int y) const { return &pixels_[(y + 1) % kept_pixel_rows * row_pitch_ + margin]; }
  [[nodiscard]] float* votes_of(int kind, int bin) const { return &votes_[(kind * bins + bin) * row_pitch_ + margin]; }
  /// As (bin, x).
  [[nodiscard]] float* cell_row(int height, int y) const {
    return &cells_[(height * kept_cell_rows + (y + 1) % kept_cell_rows) * bins * cell_pitch + lanes];
  }
  void clear(int height, int y) { std::fill_n(cell_row(height, y) - lanes, bins * cell_pitch, 0.0F); }

  /// Puts each pixel beside the one below it, so that one load fetches all four of an interpolation.
  void pair_rows(const Crop& crop, const std::uint8_t* pixels) {
    paired_.resize(std::max<std::size_t>(paired_.size(), crop.pixels() + 1));
    std::uint16_t* HWY_RESTRICT paired = paired_.data();
    const Index below = crop.columns;
    const Index upper = crop.pixels() - below;
    for (Index i = 0; i < upper; ++i) paired[i] = static_cast<std::uint16_t>(pixels[i] | pixels[i + below] << 8);
    std::copy_n(pixels + upper, below, paired + upper);
  }

  void warp_row(const Warp& warp, const Crop& crop, int y) {
    const Floats tag;
    const Ints ints;
    const auto start = warp.turn({0, static_cast<float>(y)});
    const auto place = [&](float origin, float slope, int length, int i) HWY_ATTR {
      const auto at = hn::MulAdd(hn::Load(tag, &columns_[i]), hn::Set(tag, slope), hn::Set(tag, origin));
      return hn::Min(hn::IfThenElseZero(at > hn::Zero(tag), at), hn::Set(tag, static_cast<float>(length - 1)));
    };
    HWY_ALIGN std::int32_t offsets[max_registered_px];
    HWY_ALIGN std::int32_t fours[max_registered_px];
    HWY_ALIGN float rightward[max_registered_px];
    HWY_ALIGN float downward[max_registered_px];
    for (int i = 0; i < width_; i += lanes) {
      const auto across = place(warp.origin.x + start.x, warp.turn.cosine, crop.columns, i);
      const auto down = place(warp.origin.y + start.y, warp.turn.sine, crop.rows, i);
      const auto left = hn::ConvertTo(ints, across);
      const auto top = hn::ConvertTo(ints, down);
      hn::Store(top * hn::Set(ints, crop.columns) + left, ints, offsets + i);
      hn::Store(across - hn::ConvertTo(tag, left), tag, rightward + i);
      hn::Store(down - hn::ConvertTo(tag, top), tag, downward + i);
    }
    // Single loads are faster than AMD's gathers; `volatile` keeps the compiler from making vectors of them.
    const std::uint16_t* paired = paired_.data();
    const volatile std::int32_t* offset = offsets;
#pragma GCC unroll 8
    for (int i = 0; i < width_; ++i) std::memcpy(fours + i, paired + offset[i], sizeof(std::int32_t));
    float* row = pixel_row(y);
    for (int i = 0; i < width_; i += lanes) {
      const auto four = hn::Load(ints, fours + i);
      const auto byte = [&](auto shifted) HWY_ATTR { return hn::ConvertTo(tag, shifted & hn::Set(ints, 255)); };
      const auto onward = hn::Load(tag, rightward + i);
      const auto upper = between(byte(four), byte(hn::ShiftRight<16>(four)), onward);
      const auto lower = between(byte(hn::ShiftRight<8>(four)), byte(hn::ShiftRight<24>(four)), onward);
      hn::Store(between(upper, lower, hn::Load(tag, downward + i)), tag, row + i);
    }
    // The left neighbours of the first phase, and the right ones of the last.
    for (int i = 0; i < strips_; i += short_lanes) {
      hn::StoreU(hn::LoadU(Short(), row + side_ - strips_ - 1 + i), Short(), row - strips_ + i);
      hn::StoreU(hn::LoadU(Short(), row + 1 + i), Short(), row + side_ + i);
    }
  }

  /// Shares the gradients of one cell's height among the three rows of nodes about them.
  void vote(int strip) {
    const Floats tag;
    const auto number = [&](float value) HWY_ATTR { return hn::Set(tag, value); };
    for (int i = 0; i < width_; i += lanes) {
      hn::Vec<Floats> magnitudes[cell_px];
      hn::Vec<Floats> weighted_bins[cell_px];
#pragma GCC unroll 5
      for (int line = 0; line < cell_px; ++line) {
        const int y = strip * cell_px + line;
        const float* pixel = pixel_row(y) + i;
        const auto across = hn::LoadU(tag, pixel + strips_) - hn::LoadU(tag, pixel - strips_);
        const auto down = hn::Load(tag, pixel_row(y + 1) + i) - hn::Load(tag, pixel_row(y - 1) + i);
        const auto ratio = (hn::Abs(across) - hn::Abs(down)) / (hn::Abs(across) + hn::Abs(down) + number(tiny));
        const auto square = ratio * ratio;
        const auto series =
            hn::MulAdd(hn::MulAdd(square, number(arctangent_5), number(arctangent_3)), square, number(arctangent_1));
        const auto bin = hn::NegMulAdd(ratio, series, number(bins / 4.0F));
        const auto counts = y > 0 && y < side_ - 1 ? hn::Load(tag, &inside_[i]) : hn::Zero(tag);
        magnitudes[line] = hn::Sqrt(hn::MulAdd(across, across, down * down)) * counts;
        weighted_bins[line] = magnitudes[line] * hn::IfThenElse(across * down < hn::Zero(tag), number(bins) - bin, bin);
      }
#pragma GCC unroll 9
      for (int bin = 0; bin < bins; ++bin) {
        const auto share = [&](int line) HWY_ATTR {
          const auto own = magnitudes[line];
          const auto away = [&](int centre) HWY_ATTR {
            return hn::Abs(hn::NegMulAdd(own, number(static_cast<float>(centre)), weighted_bins[line]));
          };
          return hn::Max(own - (bin == 0 ? hn::Min(weighted_bins[line], away(bins)) : away(bin)), hn::Zero(tag));
        };
        const hn::Vec<Floats> shares[] = {share(0), share(1), share(2), share(3), share(4)};
        const auto earlier = hn::Load(tag, votes_of(carried, bin) + i) + shares[0];
        hn::Store(hn::MulAdd(shares[1], number(0.6F), hn::MulAdd(shares[2], number(0.2F), earlier)), tag,
                  votes_of(even, bin) + i);
        hn::Store(hn::MulAdd(shares[1] + shares[4], number(0.4F), (shares[2] + shares[3]) * number(0.8F)), tag,
                  votes_of(odd, bin) + i);
        hn::Store(hn::MulAdd(shares[3], number(0.2F), shares[4] * number(0.6F)), tag, votes_of(carried, bin) + i);
      }
    }
  }

  /// Sums a row under the triangle of each node.
  void sum_cells(const float* votes, float* cells) const {
    const Floats tag;
    for (int strip = 0; strip < strips_; strip += lanes) {
      const auto sum = [&]<std::size_t count>(int shift, int first_phase, const float(&weights)[count]) HWY_ATTR {
        auto total = hn::Zero(tag);
#pragma GCC unroll 5
        for (std::size_t k = 0; k < count; ++k) {
          const float* phase = votes + (first_phase + static_cast<int>(k)) * strips_ + strip + shift;
          total = hn::MulAdd(hn::LoadU(tag, phase), hn::Set(tag, weights[k]), total);
        }
        return total;
      };
      const auto has_earlier = hn::Not(hn::FirstN(tag, strip == 0 ? 1 : 0));
      const auto has_later = hn::FirstN(tag, strips_ - 1 - strip);
      const auto real = hn::FirstN(tag, strips_ - strip);
      const auto at_start = sum(0, 0, {1.0F, 0.8F, 0.6F, 0.4F, 0.2F}) +
                            hn::IfThenElseZero(has_earlier, sum(-1, 1, {0.2F, 0.4F, 0.6F, 0.8F}));
      const auto at_middle = sum(0, 0, {0.5F, 0.7F, 0.9F, 0.9F, 0.7F}) +
                             hn::IfThenElseZero(has_earlier, sum(-1, 3, {0.1F, 0.3F})) +
                             hn::IfThenElseZero(has_later, sum(1, 0, {0.5F, 0.3F, 0.1F}));
      hn::StoreInterleaved2(hn::IfThenElseZero(real, at_start), hn::IfThenElseZero(real, at_middle), tag,
                            cells + 2 * strip);
    }
  }

  /// Completes the cells of the row before, and the blocks of the one before that. A cell's triangle is the sum of
  /// three that are half as high, about its node and those above and below it.
  void add_node_row(int y, int kind) {
    const Floats tag;
    for (int bin = 0; bin < bins; ++bin) sum_cells(votes_of(kind, bin), cell_row(narrow, y) + bin * cell_pitch);
    if (y == 0) return;
    const float* above = cell_row(narrow, y - 2);
    const float* own = cell_row(narrow, y - 1);
    const float* below = cell_row(narrow, y);
    float* cells = cell_row(wide, y - 1);
    for (int bin = 0; bin < bins; ++bin) {
      for (int i = bin * cell_pitch; i < bin * cell_pitch + nodes_; i += lanes)
        hn::Store(
            hn::MulAdd(hn::Load(tag, above + i) + hn::Load(tag, below + i), hn::Set(tag, 0.5F), hn::Load(tag, own + i)),
            tag, cells + i);
    }
    if (y >= 2) normalise_row(y - 2);
  }

  void normalise_row(int y) {
    const Floats tag;
    const Ints ints;
    for (int x = 0; x < nodes_; x += lanes) {
      const float* corners[] = {cell_row(wide, y - 1) + x - 1, cell_row(wide, y + 1) + x - 1};
      hn::Vec<Floats> features[block_features];
      hn::Vec<Floats> energies[] = {hn::Set(tag, block_energy_floor), hn::Zero(tag), hn::Zero(tag), hn::Zero(tag)};
      const auto length = [&]()
                              HWY_ATTR { return hn::Sqrt((energies[0] + energies[1]) + (energies[2] + energies[3])); };
#pragma GCC unroll 36
      for (int k = 0; k < block_features; ++k) {
        features[k] = hn::LoadU(tag, corners[k / (2 * bins)] + k / 2 % bins * cell_pitch + k % 2 * 2);
        energies[k % 4] = hn::MulAdd(features[k], features[k], energies[k % 4]);
      }
      // Both normalisations are put off, by scaling the ceiling and the floor instead.
      const auto first_length = length();
      const auto ceiling = first_length * hn::Set(tag, block_ceiling);
      energies[0] = first_length * first_length * hn::Set(tag, clipped_energy_floor);
      energies[1] = energies[2] = energies[3] = hn::Zero(tag);
#pragma GCC unroll 36
      for (int k = 0; k < block_features; ++k) {
        features[k] = hn::Min(features[k], ceiling);
        energies[k % 4] = hn::MulAdd(features[k], features[k], energies[k % 4]);
      }
      const auto norm = hn::Set(tag, feature_unit) / length();
      // Adding 2^23 leaves the nearest integer in the low bits.
      const auto rounded = [&](int k) HWY_ATTR {
        return hn::BitCast(ints, hn::MulAdd(features[k], norm, hn::Set(tag, 0x1p23F)));
      };
      std::int32_t* pairs = block(y, x);
#pragma GCC unroll 18
      for (int pair = 0; pair < block_pairs; ++pair) {
        const auto both = hn::OrAnd(hn::ShiftLeft<16>(rounded(2 * pair + 1)), rounded(2 * pair), hn::Set(ints, 0xFFFF));
        hn::Store(both, ints, pairs + pair * pair_pitch);
      }
    }
  }

  int side_;
  int strips_;  ///< cells along a side, and so pixels in a phase
  int nodes_;
  int width_;
  int row_pitch_;
  Aligned<float> columns_;  ///< the x of each place in a row
  Aligned<float> inside_;   ///< 1 where that has a gradient
  std::vector<std::uint16_t> paired_;
  Aligned<float> pixels_;
  Aligned<float> votes_;
  Aligned<float> cells_;
  Aligned<std::int32_t> blocks_;
};
