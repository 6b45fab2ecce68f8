// Section 6.2's program. A step takes four lines of each image, and keeps the signatures of the last twelve in BAMEM.
// For each few blocks, one loop over the disparities then recomputes the distances, sums them and keeps the winners.

#include <algorithm>

#include "emulate/ipu/fragments.hpp"

namespace tessera::ipu {
namespace {

/// Four lines make a group, and a box takes this many.
constexpr int groups = 3;
/// The blocks of distances start so many columns left of the blocks that they are summed into.
constexpr int overhang = block_columns / 2;

/// One image's signatures in BAMEM, as (word, group, line, x), with the first column repeated in a margin.
struct SignatureRing {
  SignatureRing(Arena& bamem, const Core& core, const Workload& workload, Index margin_columns)
      : margin(round_up(margin_columns, lanes)),
        pitch(margin + (workload.vectors_per_line() + 1) * lanes),
        word_pitch(pitch * groups * block_rows),
        origin(bamem.take(signature_words(core) * word_pitch / lanes) + margin) {}

  /// Of column 0 of the group's first line and word.
  [[nodiscard]] Index address_of(Index group) const { return origin + (group + 1) % groups * block_rows * pitch; }

  Index margin;
  Index pitch;
  Index word_pitch;
  Index origin;
};

/// Brings one image in, and transforms it.
class Side {
 public:
  Side(Arena& vmem, Arena& bamem, const Core& core, const Workload& workload, Index margin_columns)
      : grey(vmem, workload, block_rows),
        signatures(bamem, core, workload, margin_columns),
        vectors_(workload.vectors_per_line()),
        census_(schedule(census_loop(core, Unit::bamem, signatures.word_pitch), core)) {
    Loop loop{"census"};
    std::vector<Value> edges;
    for (int word = 0; word < signature_words(core); ++word) {
      edges.push_back(loop.emit(
          {Opcode::repeat_edge, Unit::shuffle, {loop.load(Unit::bamem, {word * signatures.word_pitch, 0, 0})}}));
    }
    for (Index word = 0; word < std::ssize(edges); ++word) {
      loop.store(Unit::bamem, {word * signatures.word_pitch - lanes, -lanes, 0}, edges[word]);
    }
    margin_ = schedule(loop, core);
  }

  /// Lines outside the image repeat the nearest signatures. `ring` is this pass's copy of `grey`.
  void transform(Machine& machine, const Plane& image, LineRing& ring, Index group) const {
    for (Index line = 0; line < block_rows; ++line) {
      const Index y = std::clamp<Index>(group * block_rows + line, 0, image.size.rows - 1);
      const Index address = signatures.address_of(group) + line * signatures.pitch;
      machine.run(census_, vectors_, census_arguments(ring.around(machine, image, y), address));
      machine.run(margin_, signatures.margin / lanes, std::array{address});
    }
  }

  const LineRing grey;
  const SignatureRing signatures;

 private:
  Index vectors_;
  Schedule census_;
  Schedule margin_;
};

class MergedKernels : public Program {
 public:
  MergedKernels(const Core& core, const Workload& workload, Index blocks_per_loop)
      : core_(core),
        workload_(workload),
        left_(vmem_, bamem_, core, workload, overhang),
        right_(vmem_, bamem_, core, workload, overhang + workload.disparities - 1),
        blocks_(divide_up(workload.size.columns, block_columns)),
        span_(block_columns * blocks_per_loop),
        output_(vmem_.take(blocks_)),
        scratch_(bamem_.take(writes_bamem() ? (groups + 1) * (span_ / block_columns + 1) : 0)),
        left_blocks_(vmem_.take(keeps_left_in_vmem() ? (blocks_ + 1) * groups * signature_words(core) : 0)) {
    for (Index x = 0; x < workload.size.columns; x += span_) {
      if (!matches_.contains(columns_from(x)))
        matches_.emplace(columns_from(x), schedule(match_loop(columns_from(x)), core));
    }
    if (keeps_left_in_vmem()) transpose_ = schedule(transpose_loop(), core);
    vmem_.check(core, workload);
    bamem_.check(core, workload);
  }

  Plane run(Machine& machine, const Plane& left, const Plane& right) const override {
    Plane map(workload_.size);
    std::array rings = {left_.grey, right_.grey};
    for (Index newest = -1; (newest - 1) * block_rows < map.size.rows; ++newest) {
      left_.transform(machine, left, rings[0], newest);
      right_.transform(machine, right, rings[1], newest);
      if (keeps_left_in_vmem()) {
        machine.run(transpose_, blocks_ + 1,
                    std::array{left_.signatures.address_of(newest), left_block_address(newest, 0)});
      }
      if (newest < 1) continue;
      for (Index x = 0; x < map.size.columns; x += span_) {
        machine.run(matches_.at(columns_from(x)), workload_.disparities, match_arguments(newest - 2, x));
      }
      machine.write(map, {Unit::vmem, output_, (newest - 1) * block_rows, 0, blocks_, 1, true});
    }
    return map;
  }

  [[nodiscard]] Index spare_planes() const override { return 0; }

 private:
  /// The match loop's arguments. The first two are each followed by those of the lower groups.
  enum Argument { left_top = 0, right_top = groups, winners = 2 * groups, minus_x, argument_count };

  [[nodiscard]] bool writes_bamem() const { return core_.variant == Variant::merged; }
  [[nodiscard]] bool keeps_left_in_vmem() const { return core_.variant == Variant::vmem_as_bamem; }
  /// How many of the columns that the loop at `x` reads, from `x` on, are inside the image.
  [[nodiscard]] Index columns_from(Index x) const { return std::min(workload_.size.columns - x, span_ + overhang); }
  [[nodiscard]] Index left_word_pitch() const { return (blocks_ + 1) * groups * lanes; }
  [[nodiscard]] Index left_block_address(Index group, Index x) const {
    return left_blocks_ + ((group + 1) % groups * (blocks_ + 1) + x / block_columns) * lanes;
  }

  [[nodiscard]] std::array<Index, argument_count> match_arguments(Index top_group, Index x) const {
    std::array<Index, argument_count> arguments{};
    for (int row = 0; row < groups; ++row) {
      arguments[left_top + row] = keeps_left_in_vmem() ? left_block_address(top_group + row, x)
                                                       : left_.signatures.address_of(top_group + row) + x;
      arguments[right_top + row] = right_.signatures.address_of(top_group + row) + x;
    }
    arguments[winners] = output_ + x / block_columns * lanes;
    arguments[minus_x] = -x;
    return arguments;
  }

  /// Copies a group's left signatures to VMEM, a block to a vector.
  [[nodiscard]] Loop transpose_loop() const {
    Loop loop{"transpose"};
    const auto& ring = left_.signatures;
    for (int word = 0; word < signature_words(core_); ++word) {
      const auto block = loop.load(Unit::bamem, {word * ring.word_pitch - overhang, block_columns, 0}, ring.pitch);
      loop.store(Unit::vmem, {word * left_word_pitch(), lanes, 1}, block);
    }
    return loop;
  }

  /// The distances of a column of blocks. Past the image's last column they repeat those of that column.
  BlockColumn emit_distances(Loop& loop, Index column, Index columns_inside) const {
    const Index last_inside = columns_inside - 1 + overhang;
    const Index source = std::min(column, last_inside / block_columns);
    const auto load_block = [&](const SignatureRing& ring, int word, Index step, int argument) {
      return loop.load(Unit::bamem, {word * ring.word_pitch + source * block_columns - overhang, step, argument},
                       ring.pitch);
    };
    BlockColumn distances;
    for (int row = 0; row < groups; ++row) {
      distances[row] = emit_distance(loop, core_, [&](int word) {
        const auto left = keeps_left_in_vmem()
                              ? loop.load(Unit::vmem, {word * left_word_pitch() + source * lanes, 0, left_top + row})
                              : load_block(left_.signatures, word, 0, left_top + row);
        return std::pair{left, load_block(right_.signatures, word, -1, right_top + row)};
      });
      if ((column + 1) * block_columns - 1 <= last_inside) continue;
      distances[row] = loop.emit({.code = Opcode::repeat_edge,
                                  .unit = Unit::shuffle,
                                  .operands = {distances[row]},
                                  .scalar = {(column - source) * block_columns},
                                  .columns = block_columns,
                                  .last_column = static_cast<int>(last_inside % block_columns)});
    }
    return distances;
  }

  /// The box sums of `blocks` blocks, where each kernel leaves its results in BAMEM for the next.
  std::vector<Value> emit_sums_through_bamem(Loop& loop, Index blocks, Index columns_inside) const {
    const auto pass_through = [&](std::vector<Value>& values, Index first) {
      for (Index i = 0; i < std::ssize(values); ++i)
        loop.store(Unit::bamem, {scratch_ + (first + i) * lanes}, values[i]);
      for (Index i = 0; i < std::ssize(values); ++i)
        values[i] = loop.load(Unit::bamem, {scratch_ + (first + i) * lanes});
    };
    std::vector<Value> distances;
    for (Index column = 0; column <= blocks; ++column) {
      std::ranges::copy(emit_distances(loop, column, columns_inside), std::back_inserter(distances));
    }
    pass_through(distances, 0);
    std::vector<Value> sums;
    for (const Value* left = distances.data(); std::ssize(sums) < blocks; left += groups) {
      sums.push_back(emit_box(loop, {left[0], left[1], left[2]}, {left[3], left[4], left[5]}));
    }
    pass_through(sums, std::ssize(distances));
    return sums;
  }

  /// The same, where distances go straight to the accelerator's registers, and are computed afresh for each sum.
  std::vector<Value> emit_sums_in_registers(Loop& loop, Index blocks, Index columns_inside) const {
    std::vector<Value> sums;
    for (Index block = 0; block < blocks; ++block) {
      const auto left = emit_distances(loop, block, columns_inside);
      sums.push_back(emit_box(loop, left, emit_distances(loop, block + 1, columns_inside)));
    }
    return sums;
  }

  [[nodiscard]] Loop match_loop(Index columns_inside) const {
    Loop loop{"match"};
    const Index blocks = divide_up(std::min(columns_inside, span_), block_columns);
    const auto sums = writes_bamem() ? emit_sums_through_bamem(loop, blocks, columns_inside)
                                     : emit_sums_in_registers(loop, blocks, columns_inside);
    for (Index block = 0; block < blocks; ++block) {
      const auto cost = emit_barred(loop, sums[block], {-block * block_columns, 1, minus_x}, block_columns);
      const auto best_before = loop.own_previous();
      loop.emit({.code = Opcode::min, .operands = {cost, best_before}, .initial = UINT16_MAX});
      const auto wins = loop.apply(Opcode::less, cost, best_before);
      const auto winner =
          loop.emit({.code = Opcode::select, .operands = {wins, loop.own_previous()}, .scalar = {0, 1}, .initial = 0});
      loop.emit({.code = Opcode::store,
                 .unit = Unit::vmem,
                 .operands = {winner},
                 .scalar = {block * lanes, 0, winners},
                 .is_final = true});
    }
    return loop;
  }

  Core core_;
  Workload workload_;
  Arena vmem_{Unit::vmem};
  Arena bamem_{Unit::bamem};
  Side left_;
  Side right_;
  Index blocks_;
  Index span_;  ///< the columns that one match loop takes
  Index output_;
  Index scratch_;
  Index left_blocks_;
  std::map<Index, Schedule> matches_;  ///< by `columns_from`
  Schedule transpose_;
};

}  // namespace

std::unique_ptr<Program> detail::merged_kernels(const Core& core, const Workload& workload) {
  // A block for each accelerator, as far as the registers go. Without a software pipeline, only a longer body keeps
  // even one busy.
  const int min_wanted = core.variant == Variant::merged ? blocks_per_vector : 1;
  for (Index blocks = std::max(core.count(Unit::accelerator), min_wanted);; --blocks) {
    try {
      return std::make_unique<MergedKernels>(core, workload, blocks);
    } catch (const TooFewRegisters&) {
      if (blocks == 1) throw;
    }
  }
}

}  // namespace tessera::ipu
