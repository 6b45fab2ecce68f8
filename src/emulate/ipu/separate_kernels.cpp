// Chapter 5's program, with section 6.1's accelerations: four kernels, each of which streams lines from the system's
// memory and back.

#include <algorithm>

#include "emulate/ipu/fragments.hpp"

namespace tessera::ipu {
namespace {

using Planes = std::vector<Plane>;

class CensusKernel {
 public:
  CensusKernel(const Core& core, const Workload& workload)
      : vectors_(workload.vectors_per_line()),
        words_(signature_words(core)),
        ring_(vmem_, workload, 1),
        output_(vmem_.take(words_ * vectors_)),
        loop_(schedule(census_loop(core, Unit::vmem, vectors_ * lanes), core)) {
    vmem_.check(core, workload);
  }

  /// A plane for each word.
  Planes run(Machine& machine, const Plane& image) const {
    Planes words(words_, Plane(image.size));
    auto ring = ring_;
    for (Index y = 0; y < image.size.rows; ++y) {
      machine.run(loop_, vectors_, census_arguments(ring.around(machine, image, y), output_));
      for (int word = 0; word < words_; ++word) {
        machine.write(words[word], {Unit::vmem, output_ + word * vectors_ * lanes, y, 0, vectors_});
      }
    }
    return words;
  }

 private:
  Arena vmem_{Unit::vmem};
  Index vectors_;
  int words_;
  LineRing ring_;
  Index output_;
  Schedule loop_;
};

class HammingKernel {
 public:
  HammingKernel(const Core& core, const Workload& workload)
      : workload_(workload),
        memory_(core.variant >= Variant::bamem ? Unit::bamem : Unit::vmem),
        vectors_(workload.vectors_per_line()),
        margin_(round_up(workload.disparities - 1, lanes)),
        right_vectors_(margin_ / lanes + vectors_ + 1) {
    Arena vmem(Unit::vmem);
    Arena bamem(Unit::bamem);
    auto& inputs = memory_ == Unit::vmem ? vmem : bamem;
    left_ = inputs.take(signature_words(core) * vectors_);
    right_ = inputs.take(signature_words(core) * right_vectors_);
    output_ = vmem.take(vectors_);
    Loop loop{"hamming"};
    const auto distance = emit_distance(loop, core, [&](int word) {
      const auto left = loop.load(memory_, {left_ + word * vectors_ * lanes, lanes});
      const Index right = right_ + word * right_vectors_ * lanes;
      if (memory_ == Unit::bamem) return std::pair{left, loop.load(memory_, {right, lanes, start})};
      const auto low = loop.load(memory_, {right, lanes, aligned_start});
      const auto high = loop.load(memory_, {right + lanes, lanes, aligned_start});
      return std::pair{left, loop.emit({Opcode::align, Unit::shuffle, {low, high}, {0, 0, misalignment}})};
    });
    loop.store(Unit::vmem, {output_, lanes}, distance);
    loop_ = schedule(loop, core);
    vmem.check(core, workload);
    bamem.check(core, workload);
  }

  /// A plane for each disparity.
  Planes run(Machine& machine, const Planes& left, const Planes& right) const {
    Planes costs(workload_.disparities, Plane(workload_.size));
    for (Index y = 0; y < workload_.size.rows; ++y) {
      for (Index word = 0; word < std::ssize(left); ++word) {
        machine.read(left[word], {memory_, left_ + word * vectors_ * lanes, y, 0, vectors_});
        machine.read(right[word], {memory_, right_ + word * right_vectors_ * lanes, y, -margin_, right_vectors_});
      }
      for (Index disparity = 0; disparity < workload_.disparities; ++disparity) {
        const Index first = margin_ - disparity;
        machine.run(loop_, vectors_, std::array{first, first - first % lanes, first % lanes});
        machine.write(costs[disparity], {Unit::vmem, output_, y, 0, vectors_});
      }
    }
    return costs;
  }

 private:
  /// The loop's arguments, which say where in the right line a disparity begins.
  enum Argument { start, aligned_start, misalignment };

  Workload workload_;
  Unit memory_;
  Index vectors_;
  Index margin_;  ///< columns left of the right image
  Index right_vectors_;
  Index left_ = 0;
  Index right_ = 0;
  Index output_ = 0;
  Schedule loop_;
};

/// Replaces a plane's costs by their sums.
class Aggregation {
 public:
  virtual ~Aggregation() = default;
  virtual void run(Machine& machine, Plane& costs) const = 0;
};

/// 48 additions for each vector.
class PlainAggregation : public Aggregation {
 public:
  PlainAggregation(const Core& core, const Workload& workload)
      : vectors_(workload.vectors_per_line()), ring_(vmem_, workload, 1), output_(vmem_.take(vectors_)) {
    Loop loop{"aggregation"};
    Window window(loop);
    auto sum = window.at(-reach, -reach);
    for (int place = 1; place < window_side * window_side; ++place) {
      sum = loop.apply(Opcode::add, sum, window.at(place / window_side - reach, place % window_side - reach));
    }
    loop.store(Unit::vmem, {output_, lanes}, sum);
    loop_ = schedule(loop, core);
    vmem_.check(core, workload);
  }

  void run(Machine& machine, Plane& costs) const override {
    auto ring = ring_;
    for (Index y = 0; y < costs.size.rows; ++y) {
      machine.run(loop_, vectors_, ring.around(machine, costs, y));
      machine.write(costs, {Unit::vmem, output_, y, 0, vectors_});
    }
  }

 private:
  Arena vmem_{Unit::vmem};
  Index vectors_;
  LineRing ring_;
  Index output_;
  Schedule loop_;
};

/// Four lines at a time, which the DMA cuts into blocks. An iteration takes the blocks of a vector's width.
class AcceleratedAggregation : public Aggregation {
 public:
  AcceleratedAggregation(const Core& core, const Workload& workload)
      : blocks_(blocks_per_vector * workload.vectors_per_line()),
        ring_(vmem_.take(3 * (blocks_ + 1))),
        output_(vmem_.take(blocks_)) {
    constexpr Index step = Index{blocks_per_vector} * lanes;
    Loop loop{"aggregation"};
    const auto column_at = [&](Index block) {
      BlockColumn column;
      for (int row = 0; row < 3; ++row) column[row] = loop.load(Unit::vmem, {block * lanes, step, row});
      return column;
    };
    std::vector<Value> sums;
    for (auto left = column_at(0); std::ssize(sums) < blocks_per_vector;) {
      const auto right = column_at(std::ssize(sums) + 1);
      sums.push_back(emit_box(loop, std::exchange(left, right), right));
    }
    for (Index block = 0; block < blocks_per_vector; ++block)
      loop.store(Unit::vmem, {output_ + block * lanes, step}, sums[block]);
    loop_ = schedule(loop, core);
    vmem_.check(core, workload);
  }

  void run(Machine& machine, Plane& costs) const override {
    const auto address_of = [&](Index group) { return ring_ + (group + 1) % 3 * (blocks_ + 1) * lanes; };
    for (Index newest = -1; (newest - 1) * block_rows < costs.size.rows; ++newest) {
      machine.read(costs,
                   {Unit::vmem, address_of(newest), newest * block_rows, -block_columns / 2, blocks_ + 1, 1, true});
      if (newest < 1) continue;
      machine.run(loop_, blocks_ / blocks_per_vector,
                  std::array{address_of(newest - 2), address_of(newest - 1), address_of(newest)});
      machine.write(costs, {Unit::vmem, output_, (newest - 1) * block_rows, 0, blocks_, 1, true});
    }
  }

 private:
  Arena vmem_{Unit::vmem};
  Index blocks_;
  Index ring_;
  Index output_;
  Schedule loop_;
};

/// Keeps a line's least costs and their disparities in VMEM.
class WinnerKernel {
 public:
  WinnerKernel(const Core& core, const Workload& workload) : vectors_(workload.vectors_per_line()) {
    Arena vmem(Unit::vmem);
    costs_ = vmem.take(vectors_);
    winners_ = vmem.take(vectors_);
    const Scalar least{vmem.take(vectors_), lanes};
    vmem.check(core, workload);
    Loop reset{"winner"};
    reset.store(Unit::vmem, least, reset.emit({.code = Opcode::set, .scalar = {UINT16_MAX}}));
    reset_ = schedule(reset, core);

    constexpr int disparity = 0;
    Loop loop{"winner"};
    const auto winner = loop.load(Unit::vmem, {winners_, lanes});
    const auto best = loop.load(Unit::vmem, least);
    const auto cost = emit_barred(loop, loop.load(Unit::vmem, {costs_, lanes}), {0, -lanes, disparity}, lanes);
    const auto wins = loop.apply(Opcode::less, cost, best);
    loop.store(Unit::vmem, least, loop.apply(Opcode::min, cost, best));
    loop.store(Unit::vmem, {winners_, lanes},
               loop.emit({Opcode::select, Unit::alu, {wins, winner}, {0, 0, disparity}}));
    loop_ = schedule(loop, core);
  }

  Plane run(Machine& machine, const Planes& costs) const {
    Plane map(costs.front().size);
    for (Index y = 0; y < map.size.rows; ++y) {
      machine.run(reset_, vectors_);
      for (Index disparity = 0; disparity < std::ssize(costs); ++disparity) {
        machine.read(costs[disparity], {Unit::vmem, costs_, y, 0, vectors_});
        machine.run(loop_, vectors_, std::array{disparity});
      }
      machine.write(map, {Unit::vmem, winners_, y, 0, vectors_});
    }
    return map;
  }

 private:
  Index vectors_;
  Index costs_ = 0;
  Index winners_ = 0;
  Schedule reset_;
  Schedule loop_;
};

class SeparateKernels : public Program {
 public:
  SeparateKernels(const Core& core, const Workload& workload)
      : spare_planes_(workload.disparities + Index{2} * signature_words(core)),
        census_(core, workload),
        hamming_(core, workload),
        winner_(core, workload) {
    if (core.variant >= Variant::accelerator) {
      aggregation_ = std::make_unique<AcceleratedAggregation>(core, workload);
    } else {
      aggregation_ = std::make_unique<PlainAggregation>(core, workload);
    }
  }

  Plane run(Machine& machine, const Plane& left, const Plane& right) const override {
    auto costs = hamming_.run(machine, census_.run(machine, left), census_.run(machine, right));
    for (auto& plane : costs) aggregation_->run(machine, plane);
    return winner_.run(machine, costs);
  }

  [[nodiscard]] Index spare_planes() const override { return spare_planes_; }

 private:
  Index spare_planes_;
  CensusKernel census_;
  HammingKernel hamming_;
  std::unique_ptr<Aggregation> aggregation_;
  WinnerKernel winner_;
};

}  // namespace

std::unique_ptr<Program> detail::separate_kernels(const Core& core, const Workload& workload) {
  return std::make_unique<SeparateKernels>(core, workload);
}

}  // namespace tessera::ipu
