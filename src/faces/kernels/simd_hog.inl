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
        pixels_(zeros<float>(Index{side_ + 2} * row_pitch_)),
        votes_(zeros<float>(Index{3} * bins * row_pitch_)),
        cells_(zeros<float>(Index{nodes_ + 2} * bins * cell_pitch + lanes)),
        blocks_(zeros<std::int32_t>(Index{nodes_ + 2 * padding} * block_row_pitch + 2 * lanes)) {
    for (int i = 0; i < side_; ++i) {
      const int x = i % strips_ * cell_px + i / strips_;
      columns_[i] = static_cast<float>(x);
      inside_[i] = x > 0 && x < side_ - 1 ? 1 : 0;
    }
  }

  void describe(const Warp& warp, const Crop& crop, const std::uint8_t* pixels) {
    pair_rows(crop, pixels);
    for (int y = 0; y < side_; ++y) warp_row(warp, crop, y);
    std::fill_n(votes_.get(), 3 * bins * row_pitch_, 0.0F);
    for (int strip = 0; strip < strips_; ++strip) {
      vote(strip);
      for (int bin = 0; bin < bins; ++bin) {
        sum_cells(votes_of(even, bin), cell_row(2 * strip, bin));
        sum_cells(votes_of(odd, bin), cell_row(2 * strip + 1, bin));
      }
    }
    for (int bin = 0; bin < bins; ++bin) sum_cells(votes_of(carried, bin), cell_row(nodes_, bin));
    for (int bin = 0; bin < bins; ++bin) widen_rows(bin);
    for (int y = 0; y < nodes_; ++y) normalise_row(y);
  }

  /// The feature pairs of a node lie `pair_pitch` apart. Those up to `padding` nodes outside are 0.
  [[nodiscard]] std::int32_t* block(int y, int x) const {
    return &blocks_[(y + padding) * block_row_pitch + lanes_ahead + x];
  }

  static constexpr int padding = most_overhang + patch_reach;
  static constexpr int lanes_ahead = 16;
  static constexpr int pair_pitch = 2 * most_registered_px / cell_px + lanes_ahead;
  /// An odd number of cache lines, so that rows fall into different sets.
  static constexpr int block_row_pitch = block_pairs * pair_pitch + lanes_ahead;
  static_assert(2 * padding <= lanes_ahead);

 private:
  static constexpr int margin = 48;
  static constexpr int cell_pitch = pair_pitch;
  enum { even, odd, carried };

  template <class T>
  static Aligned<T> zeros(Index count) {
    auto values = hwy::AllocateAligned<T>(count);
    std::fill_n(values.get(), count, T{});
    return values;
  }

  [[nodiscard]] float* pixel_row(int y) const { return &pixels_[(y + 1) * row_pitch_ + margin]; }
  [[nodiscard]] float* votes_of(int kind, int bin) const { return &votes_[(kind * bins + bin) * row_pitch_ + margin]; }
  [[nodiscard]] float* cell_row(int y, int bin) const { return &cells_[((y + 1) * bins + bin) * cell_pitch + lanes]; }

  /// Puts each pixel beside the one below it, so that one gather fetches all four of an interpolation.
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
    float* row = pixel_row(y);
    for (int i = 0; i < width_; i += lanes) {
      const auto across = place(warp.origin.x + start.x, warp.turn.cosine, crop.columns, i);
      const auto down = place(warp.origin.y + start.y, warp.turn.sine, crop.rows, i);
      const auto left = hn::ConvertTo(ints, across);
      const auto top = hn::ConvertTo(ints, down);
      const auto four = hn::GatherOffset(ints, reinterpret_cast<const std::int32_t*>(paired_.data()),
                                         hn::ShiftLeft<1>(top * hn::Set(ints, crop.columns) + left));
      const auto byte = [&](auto shifted) HWY_ATTR { return hn::ConvertTo(tag, shifted & hn::Set(ints, 255)); };
      const auto onward = across - hn::ConvertTo(tag, left);
      const auto upper = between(byte(four), byte(hn::ShiftRight<16>(four)), onward);
      const auto lower = between(byte(hn::ShiftRight<8>(four)), byte(hn::ShiftRight<24>(four)), onward);
      hn::Store(between(upper, lower, down - hn::ConvertTo(tag, top)), tag, row + i);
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
        const auto down = hn::Load(tag, pixel + row_pitch_) - hn::Load(tag, pixel - row_pitch_);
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

  /// A cell's triangle is the sum of three that are half as wide, about its node and the two beside it.
  void widen_rows(int bin) {
    const Floats tag;
    for (int x = 0; x < nodes_; x += lanes) {
      auto above = hn::Zero(tag);
      auto own = hn::Load(tag, cell_row(0, bin) + x);
      for (int y = 0; y < nodes_; ++y) {
        const auto below = hn::Load(tag, cell_row(y + 1, bin) + x);
        hn::Store(hn::MulAdd(above + below, hn::Set(tag, 0.5F), own), tag, cell_row(y, bin) + x);
        above = own;
        own = below;
      }
      hn::Store(hn::Zero(tag), tag, cell_row(nodes_, bin) + x);
    }
  }

  void normalise_row(int y) {
    const Floats tag;
    const Ints ints;
    for (int x = 0; x < nodes_; x += lanes) {
      const float* corner = cell_row(y - 1, 0) + x - 1;
      hn::Vec<Floats> features[block_features];
      hn::Vec<Floats> energies[] = {hn::Set(tag, block_energy_floor), hn::Zero(tag), hn::Zero(tag), hn::Zero(tag)};
      const auto length = [&]()
                              HWY_ATTR { return hn::Sqrt((energies[0] + energies[1]) + (energies[2] + energies[3])); };
#pragma GCC unroll 36
      for (int k = 0; k < block_features; ++k) {
        features[k] = hn::LoadU(tag, corner + (k / (2 * bins) * 2 * bins + k / 2 % bins) * cell_pitch + k % 2 * 2);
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
