// The CPU's first try at `solve_nonnegative`, for up to 32 endmembers. Each target of solve_simd.cpp includes it.

/// Judice and Pires's block principal pivoting, with a pixel in each vector lane.
///
/// A round solves the least-squares problem on a pixel's members (the endmembers in use). All members that come out
/// negative then leave, and all others that would lower the misfit enter. If there are none of either, the solution is
/// the minimiser. A few steps of ADMM in single precision guess the first members, so that two or three rounds do.
/// A lane's arithmetic does not depend on its neighbours, so neither does the result.
class BlockPivoting {
 public:
  static constexpr int max_pixels = 512;

  explicit BlockPivoting(const MixingModel& model)
      : model_(model), space_(std::make_unique_for_overwrite<Workspace>()) {}

  /// Solves `count` pixels from `first` on, but for those that it passes to `give_up`: pivoting can go round in
  /// circles.
  template <class GiveUp>
  void unmix(const Chunk& chunk, const double* products, const Maps& maps, Index first, int count,
             const GiveUp& give_up) {
    auto& space = *space_;
    squared_lengths_ = chunk.squared_lengths() + first;
    maps_ = {maps.values + first, maps.stride};
    for (int pixel = 0; pixel < count; pixel += guessed)
      guess_members(products + first + pixel, chunk.stride, pixel, std::min(guessed, count - pixel));
    for (int e = 0; e < model_.endmembers; ++e) std::fill_n(maps_.values + e * maps_.stride, count, 0.0F);
    open_count_ = 0;
    for (int pixel = 0; pixel < count; ++pixel) {
      if (chunk.used()[first + pixel] != 0) {
        space.open[open_count_++] = pixel;
      } else {
        give_up(first + pixel);
      }
    }
    for (int round = 0; round < max_rounds && open_count_ > 0; ++round) {
      const int sorted = sort_by_size();
      for (int place = 0; place < sorted; place += group) pivot(space.sorted + place, std::min(group, sorted - place));
    }
    for (int place = 0; place < open_count_; ++place) give_up(first + space.open[place]);
  }

 private:
  using Doubles = hn::CappedTag<double, 8>;
  using Floats = hn::CappedTag<float, 16>;
  using Members = std::uint32_t;  ///< a bit for each endmember
  static constexpr int max_size = MixingModel::max_pivoted_endmembers;
  static constexpr int lanes = hn::MaxLanes(Doubles());
  static constexpr int float_lanes = hn::MaxLanes(Floats());
  /// So many pixels are factored side by side, and so many guessed at.
  static constexpr int group = std::min(8, 2 * lanes);
  static constexpr int vectors = group / lanes;
  static constexpr int guessed = 2 * float_lanes;
  static constexpr int guess_steps = 6;
  static constexpr float relaxation = 1.8F;
  static constexpr int max_rounds = 10;

  using Row = double[max_size + 1][group];
  using GuessRows = float[max_size][guessed];

  struct alignas(64) Workspace {
    /// The members' Gram matrix, then their products with the pixel, then ones. It turns into L D of L D L'.
    Row matrix[max_size + 2];
    Row inverse_pivots;
    Row scaled;
    Row solution;
    StepSums sums[group];
    double products[max_pixels * max_size];  ///< (pixel, endmember)
    GuessRows start;
    GuessRows state;
    GuessRows inputs;
    GuessRows outputs;
    int listed[max_size][group];  ///< each lane's members, ascending
    Members members[max_pixels];
    int open[max_pixels];
    int sorted[max_pixels + group];
  };

  /// `outputs = addends + guess * inputs`
  void apply_guess(const GuessRows& inputs, const GuessRows& addends, GuessRows& outputs) const {
    const Floats d;
    constexpr int rows = 4;
    for (int top = 0; top < model_.endmembers; top += rows) {
      hn::Vec<Floats> sums[rows][2];
#pragma GCC unroll 8
      for (int i = 0; i < 2 * rows; ++i) sums[i / 2][i % 2] = hn::LoadU(d, addends[top + i / 2] + i % 2 * float_lanes);
      const float* weights = model_.guess + top;
      for (int e = 0; e < model_.endmembers; ++e, weights += model_.width) {
        const auto left = hn::LoadU(d, inputs[e]);
        const auto right = hn::LoadU(d, inputs[e] + float_lanes);
#pragma GCC unroll 4
        for (int i = 0; i < rows; ++i) {
          sums[i][0] = hn::MulAdd(hn::Set(d, weights[i]), left, sums[i][0]);
          sums[i][1] = hn::MulAdd(hn::Set(d, weights[i]), right, sums[i][1]);
        }
      }
#pragma GCC unroll 8
      for (int i = 0; i < 2 * rows; ++i) hn::StoreU(sums[i / 2][i % 2], d, outputs[top + i / 2] + i % 2 * float_lanes);
    }
  }

  /// Also copies the pixels' products to the workspace.
  HWY_NOINLINE void guess_members(const double* products, Index stride, int first, int count) {
    auto& space = *space_;
    const int endmembers = model_.endmembers;
    const int width = model_.width;
    const double inverse_penalty = model_.inverse_penalty;
    const Floats d;
    for (int e = 0; e < width; ++e) {
      std::array<double, guessed> filled_up;
      const double* row = filled_up.data();
      if (e < endmembers && count == guessed) {
        row = products + e * stride;
      } else {
        for (int i = 0; i < guessed; ++i) filled_up[i] = e < endmembers && i < count ? products[e * stride + i] : 0;
      }
      double* const copies = space.products + first * width + e;
#pragma GCC unroll 8
      for (Index i = 0; i < guessed; ++i) copies[i * width] = row[i];
#pragma omp simd
      for (int i = 0; i < guessed; ++i) space.inputs[e][i] = static_cast<float>(row[i] * inverse_penalty);
      for (int i = 0; i < guessed; i += float_lanes)
        hn::StoreU(hn::Set(d, model_.guess[endmembers * width + e]), d, space.start[e] + i);
    }
    apply_guess(space.inputs, space.start, space.start);

    // The state is an abundance where it is positive, and else minus its multiplier.
    for (int e = 0; e < endmembers; ++e) {
      for (int i = 0; i < guessed; i += float_lanes) {
        hn::StoreU(hn::LoadU(d, space.start[e] + i), d, space.state[e] + i);
        hn::StoreU(hn::Abs(hn::LoadU(d, space.start[e] + i)), d, space.inputs[e] + i);
      }
    }
    for (int step = 0; step < guess_steps; ++step) {
      apply_guess(space.inputs, space.start, space.outputs);
      for (int e = 0; e < endmembers; ++e) {
        for (int i = 0; i < guessed; i += float_lanes) {
          const auto before = hn::LoadU(d, space.state[e] + i);
          const auto change = hn::LoadU(d, space.outputs[e] + i) - hn::Max(before, hn::Zero(d));
          const auto after = hn::MulAdd(hn::Set(d, relaxation), change, before);
          hn::StoreU(after, d, space.state[e] + i);
          hn::StoreU(hn::Abs(after), d, space.inputs[e] + i);
        }
      }
    }
    const hn::RebindToUnsigned<Floats> sets;
    for (int i = 0; i < guessed; i += float_lanes) {
      auto members = hn::Zero(sets);
      for (int e = 0; e < endmembers; ++e) {
        const auto is_member = hn::RebindMask(sets, hn::LoadU(d, space.state[e] + i) > hn::Zero(d));
        members = members | hn::IfThenElseZero(is_member, hn::Set(sets, Members{1} << e));
      }
      // Sum-to-one needs a member.
      hn::StoreU(hn::Max(members, hn::Set(sets, 1)), sets, space.members + first + i);
    }
  }

  /// Moves the open pixels to `sorted`, so that a group's have about equally many members. Returns how many there are.
  int sort_by_size() {
    auto& space = *space_;
    const int count = std::exchange(open_count_, 0);
    std::array<int, max_size + 2> places{};
    for (int i = 0; i < count; ++i) ++places[std::popcount(space.members[space.open[i]]) + 1];
    std::partial_sum(places.begin(), places.end(), places.begin());
    for (int i = 0; i < count; ++i) space.sorted[places[std::popcount(space.members[space.open[i]])]++] = space.open[i];
    std::fill_n(space.sorted + count, group, space.sorted[count - 1]);
    return count;
  }

  /// Fills the matrix for `size` members. A lane with fewer gets rows of the identity.
  void gather(const int* pixels, int size) {
    auto& space = *space_;
    for (int lane = 0; lane < group; ++lane) {
      const double* const products = space.products + pixels[lane] * model_.width;
      Members rest = space.members[pixels[lane]];
      for (int i = 0; i < size; ++i, rest &= rest - 1) {
        const int member = std::countr_zero(rest) % max_size;
        space.listed[i][lane] = member;
        space.matrix[size][i][lane] = products[member];
      }
    }
    // Plain loads, since many Intel processors gather slowly under their current microcode.
    for (int i = 0; i < size; ++i) {
      const double* rows[group];
#pragma GCC unroll 8
      for (int lane = 0; lane < group; ++lane) rows[lane] = model_.gram_row(space.listed[i][lane]);
      for (int j = 0; j <= i; ++j) {
#pragma GCC unroll 8
        for (int lane = 0; lane < group; ++lane) space.matrix[i][j][lane] = rows[lane][space.listed[j][lane]];
      }
      std::fill_n(space.matrix[size + 1][i], group, 1.0);
    }
    for (int lane = 0; lane < group; ++lane) {
      for (int i = std::popcount(space.members[pixels[lane]]); i < size; ++i) {
        for (int j = 0; j <= i; ++j) space.matrix[i][j][lane] = j == i ? 1 : 0;
        space.matrix[size][i][lane] = space.matrix[size + 1][i][lane] = 0;
      }
    }
  }

  /// Takes the earlier columns' share out of one column of `Rows` rows.
  template <int Rows>
  static HWY_INLINE void eliminate(Row* rows, int column, const Row& scaled) {
    const Doubles d;
    hn::Vec<Doubles> sums[Rows * vectors];
#pragma GCC unroll 8
    for (int i = 0; i < Rows * vectors; ++i) sums[i] = hn::LoadU(d, rows[i / vectors][column] + i % vectors * lanes);
    for (int earlier = 0; earlier < column; ++earlier) {
#pragma GCC unroll 8
      for (int i = 0; i < Rows * vectors; ++i) {
        const int lane = i % vectors * lanes;
        sums[i] = hn::NegMulAdd(hn::LoadU(d, rows[i / vectors][earlier] + lane), hn::LoadU(d, scaled[earlier] + lane),
                                sums[i]);
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < Rows * vectors; ++i) hn::StoreU(sums[i], d, rows[i / vectors][column] + i % vectors * lanes);
  }

  void factor(int size) {
    auto& space = *space_;
    const Doubles d;
    for (int column = 0; column < size; ++column) {
      for (int earlier = 0; earlier < column; ++earlier) {
        for (int lane = 0; lane < group; lane += lanes) {
          const auto entry = hn::LoadU(d, space.matrix[column][earlier] + lane);
          hn::StoreU(entry * hn::LoadU(d, space.inverse_pivots[earlier] + lane), d, space.scaled[earlier] + lane);
        }
      }
      int row = column;
      for (; row + 4 <= size + 2; row += 4) eliminate<4>(space.matrix + row, column, space.scaled);
      if (size + 2 - row == 3) eliminate<3>(space.matrix + row, column, space.scaled);
      if (size + 2 - row == 2) eliminate<2>(space.matrix + row, column, space.scaled);
      if (size + 2 - row == 1) eliminate<1>(space.matrix + row, column, space.scaled);
      for (int lane = 0; lane < group; lane += lanes) {
        const auto pivot = hn::LoadU(d, space.matrix[column][column] + lane);
        hn::StoreU(hn::Set(d, 1.0) / pivot, d, space.inverse_pivots[column] + lane);
      }
    }
  }

  /// Sets the solution, with the multiplier of sum-to-one in the row after it, and the sums.
  void substitute(int size) {
    auto& space = *space_;
    const Doubles d;
    for (int lane = 0; lane < group; lane += lanes) {
      auto pixel_pixel = hn::Zero(d);
      auto ones_pixel = hn::Zero(d);
      auto ones_ones = hn::Zero(d);
      for (int i = 0; i < size; ++i) {
        const auto inverse = hn::LoadU(d, space.inverse_pivots[i] + lane);
        const auto pixel = hn::LoadU(d, space.matrix[size][i] + lane);
        const auto ones = hn::LoadU(d, space.matrix[size + 1][i] + lane);
        pixel_pixel = hn::MulAdd(pixel * inverse, pixel, pixel_pixel);
        ones_pixel = hn::MulAdd(ones * inverse, pixel, ones_pixel);
        ones_ones = hn::MulAdd(ones * inverse, ones, ones_ones);
      }
      double stored[3][lanes];
      hn::StoreU(pixel_pixel, d, stored[0]);
      hn::StoreU(ones_pixel, d, stored[1]);
      hn::StoreU(ones_ones, d, stored[2]);
      for (int i = 0; i < lanes; ++i) space.sums[lane + i] = {stored[0][i], stored[1][i], stored[2][i]};
      const auto multiplier = model_.sum_to_one ? (ones_pixel - hn::Set(d, 1.0)) / ones_ones : hn::Zero(d);
      hn::StoreU(multiplier, d, space.solution[size] + lane);
    }
    for (int i = size - 1; i >= 0; --i) {
      hn::Vec<Doubles> sums[vectors];
      for (int v = 0; v < vectors; ++v) {
        sums[v] = hn::NegMulAdd(hn::LoadU(d, space.solution[size] + v * lanes),
                                hn::LoadU(d, space.matrix[size + 1][i] + v * lanes),
                                hn::LoadU(d, space.matrix[size][i] + v * lanes));
      }
      for (int later = size - 1; later > i; --later) {
        for (int v = 0; v < vectors; ++v) {
          sums[v] = hn::NegMulAdd(hn::LoadU(d, space.matrix[later][i] + v * lanes),
                                  hn::LoadU(d, space.solution[later] + v * lanes), sums[v]);
        }
      }
      for (int v = 0; v < vectors; ++v)
        hn::StoreU(sums[v] * hn::LoadU(d, space.inverse_pivots[i] + v * lanes), d, space.solution[i] + v * lanes);
    }
  }

  /// Moves members in and out, and lists the pixels that need another round. Returns a bit for each other lane.
  template <int Width>
  unsigned exchange_members(const int* pixels, int count, int size) {
    auto& space = *space_;
    const Doubles d;
    const Members all = ~Members{0} >> (max_size - model_.endmembers);
    const double* const gram = model_.table;
    int open_count = open_count_;
    unsigned solved = 0;
    for (int lane = 0; lane < count; ++lane) {
      const int pixel = pixels[lane];
      hn::Vec<Doubles> downhill[Width / lanes];
#pragma GCC unroll 16
      for (int v = 0; v < Width / lanes; ++v) downhill[v] = hn::LoadU(d, space.products + pixel * Width + v * lanes);
      Members leaving = 0;
      for (int i = 0; i < size; ++i) {
        const int member = space.listed[i][lane];
        const double abundance = space.solution[i][lane];
        leaving |= Members{abundance < 0} << member;
#pragma GCC unroll 16
        for (int v = 0; v < Width / lanes; ++v)
          downhill[v] =
              hn::NegMulAdd(hn::Set(d, abundance), hn::LoadU(d, gram + member * Width + v * lanes), downhill[v]);
      }
      Members entering = 0;
#pragma GCC unroll 16
      for (int v = 0; v < Width / lanes; ++v) {
        std::uint8_t bits[8] = {};
        hn::StoreMaskBits(d, downhill[v] > hn::Set(d, space.solution[size][lane]), bits);
        entering |= Members{bits[0]} << (v * lanes);
      }
      const Members changing = leaving | (entering & all & ~space.members[pixel]);
      space.members[pixel] ^= changing;
      space.open[open_count] = pixel;
      open_count += changing != 0 ? 1 : 0;
      solved |= (changing == 0 ? 1U : 0U) << lane;
    }
    open_count_ = open_count;
    return solved;
  }

  /// One round, for `count` pixels.
  HWY_NOINLINE void pivot(const int* pixels, int count) {
    auto& space = *space_;
    const int size = std::popcount(space.members[pixels[count - 1]]);
    gather(pixels, size);
    factor(size);
    substitute(size);
    const int width = model_.width;
    unsigned solved = width == 8    ? exchange_members<8>(pixels, count, size)
                      : width == 16 ? exchange_members<16>(pixels, count, size)
                      : width == 24 ? exchange_members<24>(pixels, count, size)
                                    : exchange_members<32>(pixels, count, size);
    for (; solved != 0; solved &= solved - 1) {
      const int lane = std::countr_zero(solved);
      float* const planes = maps_.values + pixels[lane];
      // Backwards, since the rows that fill a lane up are listed as endmember 0, which may also be its first member.
      for (int i = size - 1; i >= 0; --i)
        planes[space.listed[i][lane] * maps_.stride] = static_cast<float>(space.solution[i][lane]);
      const double square = squared_lengths_[pixels[lane]] / (model_.scale * model_.scale);
      planes[model_.endmembers * maps_.stride] = model_.residual(square, space.sums[lane]);
    }
  }

  const MixingModel model_;
  const std::unique_ptr<Workspace> space_;
  const double* squared_lengths_ = nullptr;
  Maps maps_{};
  int open_count_ = 0;
};
