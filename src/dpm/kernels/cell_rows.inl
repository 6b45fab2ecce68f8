// Part of features_simd.cpp, compiled once for each instruction set: rows of gradients into rows of cells.

using Floats = hn::CappedTag<float, 16>;
constexpr int float_lanes = static_cast<int>(hn::MaxLanes(Floats()));
using Quad = hn::FixedTag<float, 4>;

/// Makes rows [first, end) of a level. The pixels between four cells' centres form a block, whose four shares of a bin
/// lie side by side, so that a vote is one addition.
class CellRows {
 public:
  CellRows(const Level& level, int first, int end, float* features)
      : level_(level),
        first_(first),
        end_(end),
        histograms_across_(level.columns + 2),
        features_(features),
        blocks_(4 * (bins_across() + signed_orientations + slack)),
        onward_(bins_across() + slack) {
    for (auto& row : histograms_) row.resize(bins_across() + slack);
    for (auto& row : energies_) row.resize(histograms_across_);
    for (auto& row : norms_) row.resize(histograms_across_);
    for (int x = 0; x < histograms_across_ * level.side_px - 1; ++x) {
      const auto [before, onward] = vote_of(x, level.side_px);
      block_of_column_.push_back(4 * signed_orientations * (before + 1));
      column_shares_.insert(column_shares_.end(), {1 - onward, onward, 1 - onward, onward});
    }
  }

  [[nodiscard]] int first_pixel_row() const { return std::max(1, first_ * level_.side_px - level_.side_px / 2); }
  [[nodiscard]] int end_pixel_row() const {
    return std::min((end_ + 2) * level_.side_px + level_.side_px / 2, (level_.rows + 2) * level_.side_px - 1);
  }

  /// Rows come in order; those that the band does not need are ignored.
  void add_row(int y, const GradientRow& gradients) {
    if (y < first_pixel_row() || y >= end_pixel_row()) return;
    const auto [before, onward] = vote_of(y, level_.side_px);
    for (; open_row_ < before; ++open_row_) close_row();
    vote(gradients, onward);
    if (y + 1 < end_pixel_row()) return;
    for (; open_row_ < end_ + 2; ++open_row_) close_row();
  }

 private:
  [[nodiscard]] std::size_t bins_across() const { return std::size_t{signed_orientations} * histograms_across_; }

  void vote(const GradientRow& gradients, float onward) {
    const Quad quad;
    const float shares[] = {1 - onward, 1 - onward, onward, onward};
    const auto row_shares = hn::LoadU(quad, shares);
    const float* magnitudes = gradients.magnitudes();
    const std::int32_t* bins = gradients.bins();
    const float* column_shares = column_shares_.data();
    const int* block_of_column = block_of_column_.data();
    float* blocks = blocks_.data();
    const auto end = std::ssize(block_of_column_);
#pragma GCC unroll 4
    for (Index x = 1; x < end; ++x) {
      float* sums = blocks + block_of_column[x] + Index{4} * bins[x];
      const auto weights = row_shares * hn::LoadU(quad, column_shares + 4 * x);
      hn::StoreU(hn::MulAdd(weights, hn::Set(quad, magnitudes[x]), hn::LoadU(quad, sums)), quad, sums);
    }
  }

  /// Completes the histograms of `open_row_`, and with them the features of the row two above.
  void close_row() {
    const Floats tag;
    std::swap(histograms_[0], histograms_[1]);
    std::swap(energies_[0], energies_[1]);
    std::swap(norms_[0], norms_[1]);
    float* histograms = histograms_[1].data();
    float* onward = onward_.data();
    float* blocks = blocks_.data();
    const std::size_t bins = bins_across();
    for (std::size_t i = 0; i < bins; i += float_lanes) {
      hn::Vec<Floats> left[4];
      hn::Vec<Floats> right[4];
      hn::LoadInterleaved4(tag, blocks + 4 * i, left[0], left[1], left[2], left[3]);
      hn::LoadInterleaved4(tag, blocks + 4 * (i + signed_orientations), right[0], right[1], right[2], right[3]);
      hn::StoreU(hn::LoadU(tag, onward + i) + (left[1] + right[0]), tag, histograms + i);
      hn::StoreU(left[3] + right[2], tag, onward + i);
    }
    std::ranges::fill(blocks_, 0.0F);
    if (open_row_ < first_) return;

    float* energies = energies_[1].data();
    for (Index x = 0; x < histograms_across_; ++x) {
      const Quad quad;
      const float* own = histograms + x * signed_orientations;
      const auto low = hn::LoadU(quad, own) + hn::LoadU(quad, own + orientations);
      const auto high = hn::LoadU(quad, own + 4) + hn::LoadU(quad, own + orientations + 4);
      const float last = own[orientations - 1] + own[signed_orientations - 1];
      energies[x] = hn::GetLane(hn::SumOfLanes(quad, hn::MulAdd(low, low, high * high))) + last * last;
    }
    const float* above = energies_[0].data();
    float* HWY_RESTRICT norms = norms_[1].data();
    const int blocks_across = histograms_across_ - 1;
    for (int x = 0; x < blocks_across; ++x) {
      norms[x] = 1 / std::sqrt(above[x] + above[x + 1] + energies[x] + energies[x + 1] + energy_floor);
    }
    if (open_row_ >= first_ + 2) write_features(features_ + Index{open_row_ - 2} * level_.columns * cell_features);
  }

  void write_features(float* HWY_RESTRICT cell) const {
    const hn::CappedTag<float, 8> tag;
    constexpr int lanes = static_cast<int>(hn::MaxLanes(tag));
    const Quad quad;
    const float* own = histograms_[0].data() + signed_orientations;
    const float* upper = norms_[0].data();
    const float* lower = norms_[1].data();
    const auto ceiling = hn::Set(tag, feature_ceiling);
    for (int x = 0; x < level_.columns; ++x, own += signed_orientations, cell += cell_features) {
      const float norms[] = {lower[x + 1], upper[x + 1], lower[x], upper[x]};
      hn::Vec<decltype(tag)> textures[] = {hn::Zero(tag), hn::Zero(tag), hn::Zero(tag), hn::Zero(tag)};
      // The first eight orientations: one way, the other way, and either.
      for (int i = 0; i < orientations - 1; i += lanes) {
        const auto one = hn::LoadU(tag, own + i);
        const auto other = hn::LoadU(tag, own + orientations + i);
        const hn::Vec<decltype(tag)> kinds[] = {one, other, one + other};
#pragma GCC unroll 3
        for (int kind = 0; kind < 3; ++kind) {
          auto sum = hn::Zero(tag);
#pragma GCC unroll 4
          for (int block = 0; block < 4; ++block) {
            const auto clipped = hn::Min(kinds[kind] * hn::Set(tag, norms[block]), ceiling);
            sum = sum + clipped;
            if (kind < 2) textures[block] = textures[block] + clipped;
          }
          hn::StoreU(sum * hn::Set(tag, 0.5F), tag, cell + Index{kind} * orientations + i);
        }
      }
      // The ninth, with the normalisers in the lanes.
      const auto clip = [&](float bin) HWY_ATTR {
        return hn::Min(hn::Set(quad, bin) * hn::LoadU(quad, norms), hn::Set(quad, feature_ceiling));
      };
      const auto one = clip(own[orientations - 1]);
      const auto other = clip(own[signed_orientations - 1]);
      const auto either = clip(own[orientations - 1] + own[signed_orientations - 1]);
      float ninths[4];
      hn::StoreU(sum_each(quad, one, other, either, either) * hn::Set(quad, 0.5F), quad, ninths);
      for (int kind = 0; kind < 3; ++kind) cell[kind * orientations + orientations - 1] = ninths[kind];
      const auto texture = sum_each(tag, textures[0], textures[1], textures[2], textures[3]) + one + other;
      hn::StoreU(texture * hn::Set(quad, texture_weight), quad, cell + signed_orientations + orientations);
      cell[truncation_feature] = 0;
    }
  }

  Level level_;
  int first_;
  int end_;
  int histograms_across_;
  float* features_;
  int open_row_ = first_ - 1;  ///< of histograms; the blocks lie between it and the next
  std::vector<int> block_of_column_;
  std::vector<float> column_shares_;
  std::vector<float> blocks_;                     ///< (block, bin, corner)
  std::vector<float> onward_;                     ///< what the last blocks gave to `open_row_`
  std::array<std::vector<float>, 2> histograms_;  ///< of the last two rows that were closed, as are the next
  std::array<std::vector<float>, 2> energies_;
  std::array<std::vector<float>, 2> norms_;
};
