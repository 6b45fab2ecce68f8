// Part of features_simd.cpp, compiled once for each instruction set: rows of pixels, shrunk and differentiated.

using Doubles = hn::ScalableTag<double>;
constexpr int double_lanes = static_cast<int>(hn::MaxLanes(Doubles()));

class RowShrinker {
 public:
  explicit RowShrinker(const Shrinking& axis)
      : axis_(axis), blocks_(divide_up(axis.to, double_lanes)), column_sums_(axis.from + slack) {
    for (int x = 0; x < axis.to; ++x) {
      const auto taps = taps_of(axis, x);
      auto& block = blocks_[x / double_lanes];
      const int lane = x % double_lanes;
      if (lane == 0) block.first = taps.first;
      block.lanes[lane] = (taps.first - block.first) % double_lanes;
      block.lanes_of_first_vector += taps.first - block.first < double_lanes ? 1 : 0;
      for (int tap = 0; tap < Taps::count; ++tap) block.weights[tap][lane] = taps.weights[tap];
    }
  }

  /// Writes nothing past the row, where another thread may be at work.
  template <class Sample>
  void shrink(const Taps& down, const Sample* top, const Sample* middle, const Sample* bottom, double* target) {
    const Doubles tag;
    const bool keeps_width = axis_.from == axis_.to;
    double* HWY_RESTRICT sums = keeps_width ? target : column_sums_.data();
    const auto [first, second, third] = down.weights;
    const int inputs = axis_.from;
    for (int x = 0; x < inputs; ++x) sums[x] = first * top[x] + second * middle[x] + third * bottom[x];
    if (keeps_width) return;

    int left = axis_.to;
    for (const auto& block : blocks_) {
      const auto lanes = hn::SetTableIndices(tag, block.lanes);
      const auto in_first = hn::FirstN(tag, block.lanes_of_first_vector);
      auto sum = hn::Zero(tag);
      for (int tap = 0; tap < Taps::count; ++tap) {
        const double* from = sums + block.first + tap;
        const auto values = hn::IfThenElse(in_first, hn::TableLookupLanes(hn::LoadU(tag, from), lanes),
                                           hn::TableLookupLanes(hn::LoadU(tag, from + double_lanes), lanes));
        sum = sum + values * hn::LoadU(tag, block.weights[tap]);
      }
      if (left >= double_lanes) {
        hn::StoreU(sum, tag, target);
      } else {
        double last[double_lanes];
        hn::StoreU(sum, tag, last);
        std::copy_n(last, left, target);
      }
      target += double_lanes;
      left -= double_lanes;
    }
  }

 private:
  /// A vector of outputs finds each tap within two vectors of inputs, so two shuffles replace a gather.
  struct alignas(sizeof(double) * double_lanes) Block {
    double weights[Taps::count][double_lanes];
    std::int64_t lanes[double_lanes];
    int first;
    int lanes_of_first_vector;
  };

  Shrinking axis_;
  std::vector<Block> blocks_;
  std::vector<double> column_sums_;
};

class GradientRow {
 public:
  /// A grid of cells passes its image by at most half a cell.
  explicit GradientRow(int columns) : columns_(columns), magnitudes_(columns + 2 * slack), bins_(columns + 2 * slack) {}

  /// `row_at(below, channel)` gives the row, and those at -1 and 1 below it.
  template <class RowAt>
  void compute(const RowAt& row_at) {
    const double* rows[3][3];
    for (int channel = 0; channel < 3; ++channel) {
      for (int below = -1; below <= 1; ++below) rows[channel][below + 1] = row_at(below, channel);
    }
    const int end = columns_ - 1;
    if (end - 1 < double_lanes) {
      for (int x = 1; x < end; ++x) compute_vector(hn::CappedTag<double, 1>(), rows, x);
    } else {
      for (int x = 1; x < end; x += double_lanes) compute_vector(Doubles(), rows, std::min(x, end - double_lanes));
    }
    std::fill(magnitudes_.begin() + end, magnitudes_.end(), magnitudes_[end - 1]);
    std::fill(bins_.begin() + end, bins_.end(), bins_[end - 1]);
  }

  [[nodiscard]] const float* magnitudes() const { return magnitudes_.data(); }
  [[nodiscard]] const std::int32_t* bins() const { return bins_.data(); }

 private:
  template <class Tag>
  HWY_INLINE void compute_vector(Tag tag, const double* (&rows)[3][3], int x) {
    auto steepest = hn::Set(tag, -1);
    auto slope_x = hn::Zero(tag);
    auto slope_y = hn::Zero(tag);
    for (const auto& [above, own, below] : rows) {
      const auto along_x = hn::LoadU(tag, own + x + 1) - hn::LoadU(tag, own + x - 1);
      const auto along_y = hn::LoadU(tag, below + x) - hn::LoadU(tag, above + x);
      const auto steepness = along_x * along_x + along_y * along_y;
      const auto steeper = steepness > steepest;
      steepest = hn::Max(steepness, steepest);
      slope_x = hn::IfThenElse(steeper, along_x, slope_x);
      slope_y = hn::IfThenElse(steeper, along_y, slope_y);
    }
    auto best = slope_x;
    auto bin = hn::Zero(tag);
#pragma GCC unroll 8
    for (int orientation = 1; orientation < orientations; ++orientation) {
      // Written so that mirrored orientations share their products.
      const auto direction = direction_of(orientation);
      const auto from_x = hn::Set(tag, std::abs(direction.x)) * slope_x;
      const auto from_y = hn::Set(tag, direction.y) * slope_y;
      const auto along = direction.x > 0 ? from_y + from_x : from_y - from_x;
      const auto better = hn::Abs(along) > hn::Abs(best);
      best = hn::IfThenElse(better, along, best);
      bin = hn::IfThenElse(better, hn::Set(tag, orientation), bin);
    }
    bin = bin + hn::IfThenElseZero(best < hn::Zero(tag), hn::Set(tag, orientations));
    const hn::Rebind<float, Tag> floats;
    const hn::Rebind<std::int32_t, Tag> integers;
    hn::StoreU(hn::Sqrt(hn::DemoteTo(floats, steepest)), floats, magnitudes_.data() + x);
    hn::StoreU(hn::DemoteTo(integers, bin), integers, bins_.data() + x);
  }

  int columns_;
  std::vector<float> magnitudes_;
  std::vector<std::int32_t> bins_;
};
