#pragma once

#include <memory>

#include "emulate/ipu/machine.hpp"

namespace tessera::ipu {

struct Workload {
  ImageSize size;
  Index disparities = 1;

  [[nodiscard]] Index vectors_per_line() const { return divide_up(size.columns, lanes); }
};

/// The census pipeline, scheduled for one core and workload. Its `run` is the scalar part, which starts transfers and
/// loops; the pixels are touched by those alone.
class Program {
 public:
  virtual ~Program() = default;

  /// The disparity map of a grey pair.
  virtual Plane run(Machine& machine, const Plane& left, const Plane& right) const = 0;
  /// How many planes it keeps in the system's memory, besides those three.
  [[nodiscard]] virtual Index spare_planes() const = 0;
};

/// The core's own variant. Refuses a core that lacks the units, registers or memory for it.
std::unique_ptr<Program> compile(const Core& core, const Workload& workload);

namespace detail {
std::unique_ptr<Program> separate_kernels(const Core& core, const Workload& workload);
std::unique_ptr<Program> merged_kernels(const Core& core, const Workload& workload);
}  // namespace detail

}  // namespace tessera::ipu
