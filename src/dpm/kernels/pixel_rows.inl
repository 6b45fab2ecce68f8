// Part of features_simd.cpp, compiled once for each instruction set: rows of pixels, shrunk and differentiated.

using Doubles = hn::ScalableTag<double>;
constexpr int double_lanes = static_cast<int>(hn::MaxLanes(Doubles()));

/// Wider vectors would span more inputs, and so multiply more zeros.
using Outputs = hn::CappedTag<double, 4>;
constexpr int output_lanes = static_cast<int>(hn::MaxLanes(Outputs()));

HWY_INLINE auto load_samples(const double* samples) { return hn::LoadU(Outputs(), samples); }
HWY_INLINE auto load_samples(const std::uint8_t* samples) {
  const hn::Rebind<std::uint8_t, Outputs> bytes;
  const hn::Rebind<std::int32_t, Outputs> integers;
  return hn::PromoteTo(Outputs(), hn::PromoteTo(integers, hn::LoadU(bytes, samples)));
}

/// Shrinks the rows of all three channels. A product with a weight of 0 changes no sum, so such products are left out
/// where that saves time, and added where that saves a shuffle.
class RowShrinker {
 public:
  explicit RowShrinker(const Shrinking& axis)
      : axis_(axis), blocks_(divide_up(axis.to, output_lanes)), column_sums_(3 * (axis.from + slack)) {
    for (int x = 0; x < axis.to; ++x) {
      const auto taps = taps_of(axis, x);
      auto& block = blocks_[x / output_lanes];
      const int lane = x % output_lanes;
      if (lane == 0) block.first = taps.first;
      for (int tap = 0; tap < Taps::count; ++tap) {
        if (taps.weights[tap] == 0) continue;
        const int shift = taps.first + tap - block.first - lane;
        block.weights[shift][lane] = taps.weights[tap];
        shifts_ = std::max(shifts_, shift + 1);
      }
    }
  }

  /// `source(tap, channel)` and `target(channel)` give rows. Writes nothing past those, where another thread may be at
  /// work.
  template <class Source, class Target>
  void shrink(const Taps& down, const Source& source, const Target& target) {
    const bool keeps_width = axis_.from == axis_.to;
    for (int channel = 0; channel < 3; ++channel) {
      double* sums = keeps_width ? target(channel) : column_sums(channel);
      const std::array rows{source(0, channel), source(1, channel), source(2, channel)};
      if (down.weights[2] != 0) {
        add_rows<3>(down, rows, sums);
      } else if (down.weights[1] != 0) {
        add_rows<2>(down, rows, sums);
      } else {
        add_rows<1>(down, rows, sums);
      }
    }
    if (keeps_width) return;
    const std::array<double*, 3> targets{target(0), target(1), target(2)};
    if (shifts_ <= 2) return add_columns<2>(targets);
    if (shifts_ <= 4) return add_columns<4>(targets);
    if (shifts_ == 5) return add_columns<5>(targets);
    add_columns<max_shifts>(targets);
  }

 private:
  /// Each output starts one or two inputs after the one before.
  static constexpr int max_shifts = 3 + Taps::count;

  /// The weights of a vector of outputs, for the vectors of inputs from `first`, `first + 1` and so on.
  struct alignas(sizeof(double) * output_lanes) Block {
    double weights[max_shifts][output_lanes];
    int first;
  };

  double* column_sums(Index channel) { return column_sums_.data() + channel * (axis_.from + slack); }

  template <int taps, class Sample>
  HWY_NOINLINE void add_rows(const Taps down, const std::array<const Sample*, Taps::count> rows,
                             double* HWY_RESTRICT sums) const {
    const Outputs tag;
    const Index inputs = axis_.from;
    Index x = 0;
#pragma GCC unroll 2
    for (; x <= inputs - output_lanes; x += output_lanes) {
      auto sum = hn::Set(tag, down.weights[0]) * load_samples(rows[0] + x);
#pragma GCC unroll 2
      for (int tap = 1; tap < taps; ++tap) sum = sum + hn::Set(tag, down.weights[tap]) * load_samples(rows[tap] + x);
      hn::StoreU(sum, tag, sums + x);
    }
    for (; x < inputs; ++x) {
      sums[x] = 0;
      for (int tap = 0; tap < taps; ++tap) sums[x] += down.weights[tap] * rows[tap][x];
    }
  }

  template <int shifts>
  HWY_NOINLINE void add_columns(const std::array<double*, 3> targets) {
    const Outputs tag;
    const std::array sums{column_sums(0), column_sums(1), column_sums(2)};
    const auto outputs = [&](const Block& block, int channel) HWY_ATTR {
      const double* from = sums[channel] + block.first;
      auto sum = hn::LoadU(tag, from) * hn::Load(tag, block.weights[0]);
#pragma GCC unroll 8
      for (int shift = 1; shift < shifts; ++shift)
        sum = sum + hn::LoadU(tag, from + shift) * hn::Load(tag, block.weights[shift]);
      return sum;
    };
    const Block* blocks = blocks_.data();
    const Index whole = axis_.to / output_lanes;
    for (Index i = 0; i < whole; ++i) {
      const hn::Vec<Outputs> channels[] = {outputs(blocks[i], 0), outputs(blocks[i], 1), outputs(blocks[i], 2)};
#pragma GCC unroll 3
      for (int channel = 0; channel < 3; ++channel)
        hn::StoreU(channels[channel], tag, targets[channel] + i * output_lanes);
    }
    for (int channel = 0; channel < 3 && whole < std::ssize(blocks_); ++channel) {
      double last[output_lanes];
      hn::StoreU(outputs(blocks[whole], channel), tag, last);
      std::copy_n(last, axis_.to % output_lanes, targets[channel] + whole * output_lanes);
    }
  }

  Shrinking axis_;
  std::vector<Block> blocks_;
  int shifts_ = 0;  ///< the most that a block has
  std::vector<double> column_sums_;
};

class GradientRow {
 public:
  /// A grid of cells passes its image by at most half a cell.
  explicit GradientRow(int columns)
      : columns_(columns),
        slopes_x_(columns + slack),
        slopes_y_(columns + slack),
        magnitudes_(columns + 2 * slack),
        bins_(columns + 2 * slack) {}

  /// `row_at(below, channel)` gives the row, and those at -1 and 1 below it.
  template <class RowAt>
  void compute(const RowAt& row_at) {
    const double* rows[3][3];
    for (int channel = 0; channel < 3; ++channel) {
      for (int below = -1; below <= 1; ++below) rows[channel][below + 1] = row_at(below, channel);
    }
    const int end = columns_ - 1;
    // Two short loops keep more pixels in flight than one long one.
    if (end - 1 < double_lanes) {
      find_slopes(hn::CappedTag<double, 1>(), rows, end);
    } else {
      find_slopes(Doubles(), rows, end);
    }
    find_bins(end);
    std::fill(magnitudes_.begin() + end, magnitudes_.end(), magnitudes_[end - 1]);
    std::fill(bins_.begin() + end, bins_.end(), bins_[end - 1]);
  }

  [[nodiscard]] const float* magnitudes() const { return magnitudes_.data(); }
  [[nodiscard]] const std::int32_t* bins() const { return bins_.data(); }

 private:
  /// Of the steepest channel, and of equals the first.
  template <class Tag>
  HWY_NOINLINE void find_slopes(Tag tag, const double* const (&given)[3][3], Index end) {
    const auto rows = std::to_array({given[0][0], given[0][1], given[0][2], given[1][0], given[1][1], given[1][2],
                                     given[2][0], given[2][1], given[2][2]});
    double* slopes_x = slopes_x_.data();
    double* slopes_y = slopes_y_.data();
    float* magnitudes = magnitudes_.data();
    constexpr auto lanes = static_cast<Index>(hn::MaxLanes(Tag()));
    for (Index next = 1; next < end; next += lanes) {
      const Index x = std::min(next, end - lanes);
      hn::Vec<Tag> along_x[3];
      hn::Vec<Tag> along_y[3];
      hn::Vec<Tag> steepness[3];
#pragma GCC unroll 3
      for (std::size_t i = 0; i < 3; ++i) {
        along_x[i] = hn::LoadU(tag, rows[3 * i + 1] + x + 1) - hn::LoadU(tag, rows[3 * i + 1] + x - 1);
        along_y[i] = hn::LoadU(tag, rows[3 * i + 2] + x) - hn::LoadU(tag, rows[3 * i] + x);
        steepness[i] = along_x[i] * along_x[i] + along_y[i] * along_y[i];
      }
      const auto of_two = hn::Max(steepness[0], steepness[1]);
      const auto is_second = steepness[1] > steepness[0];
      const auto is_third = steepness[2] > of_two;
      hn::StoreU(hn::IfThenElse(is_third, along_x[2], hn::IfThenElse(is_second, along_x[1], along_x[0])), tag,
                 slopes_x + x);
      hn::StoreU(hn::IfThenElse(is_third, along_y[2], hn::IfThenElse(is_second, along_y[1], along_y[0])), tag,
                 slopes_y + x);
      const hn::Rebind<float, Tag> floats;
      hn::StoreU(hn::Sqrt(hn::DemoteTo(floats, hn::Max(of_two, steepness[2]))), floats, magnitudes + x);
    }
  }

  /// Release 5 takes the first of the nine orientations with the largest product. Here the slope is mirrored into the
  /// first quadrant, where the same products rise up to the best of five directions, and fall after it.
  HWY_NOINLINE void find_bins(Index end) {
    const Doubles tag;
    const double* slopes_x = slopes_x_.data();
    const double* slopes_y = slopes_y_.data();
    std::int32_t* bins = bins_.data();
    const auto zero = hn::Zero(tag);
    const auto half_turn = hn::Set(tag, orientations);
    for (Index x = 1; x < end; x += double_lanes) {
      const auto slope_x = hn::LoadU(tag, slopes_x + x);
      const auto slope_y = hn::LoadU(tag, slopes_y + x);
      const auto is_downward = slope_y < zero;
      auto is_mirrored = hn::Xor(slope_x < zero, is_downward);
      // Mirrored directions come in the opposite order, so of those the later wins a tie; but direction 0 comes first.
      const auto min_rise = hn::IfThenElseZero(is_mirrored, hn::Set(tag, -std::numeric_limits<double>::min()));
      auto product = hn::Abs(slope_x);
      auto steps = zero;
#pragma GCC unroll 4
      for (int i = 1; i <= orientations / 2; ++i) {
        const auto from_x = hn::Set(tag, direction_of(i).x) * hn::Abs(slope_x);
        const auto from_y = hn::Set(tag, direction_of(i).y) * hn::Abs(slope_y);
        const auto next = from_y + from_x;
        steps = steps + hn::IfThenElseZero(i == 1 ? next > product : next - product > min_rise, hn::Set(tag, 1));
        product = next;
        // Where x is too small to count, the last direction ties with its mirror image, and comes before it.
        if (i == orientations / 2) is_mirrored = hn::And(is_mirrored, from_y - from_x < next);
      }
      const auto bin =
          hn::Abs(hn::IfThenElseZero(is_mirrored, half_turn) - steps) + hn::IfThenElseZero(is_downward, half_turn);
      const hn::Rebind<std::int32_t, Doubles> integers;
      hn::StoreU(hn::DemoteTo(integers, hn::IfThenZeroElse(bin == half_turn + half_turn, bin)), integers, bins + x);
    }
  }

  int columns_;
  std::vector<double> slopes_x_;
  std::vector<double> slopes_y_;
  std::vector<float> magnitudes_;
  std::vector<std::int32_t> bins_;
};
