#include "emulate/ipu/program.hpp"

#include "base/error.hpp"

namespace tessera::ipu {

std::unique_ptr<Program> compile(const Core& core, const Workload& workload) {
  if (core.variant == Variant::sparse_census && core.pattern != stereo::Pattern::grid16) {
    throw InputError("the variant 'sparse-census' needs the pattern grid16, whose bits fit one lane");
  }
  return (core.variant < Variant::merged ? detail::separate_kernels : detail::merged_kernels)(core, workload);
}

}  // namespace tessera::ipu
