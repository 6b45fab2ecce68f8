#include <hwy/targets.h>

#include "app/doctor/examination.hpp"
#include "base/module.hpp"
#include "base/version.hpp"
#include "engine/device.hpp"
#include "team/launcher.hpp"

// Null in any other BLAS.
extern "C" {
[[gnu::weak]] char* openblas_get_config();
[[gnu::weak]] int openblas_get_parallel();
}

namespace tessera::doctor {
namespace {

std::string openblas_version() {
  const std::string config = openblas_get_config();
  return config.substr(0, config.find(' ', config.find(' ') + 1));
}

}  // namespace

Build describe_build() {
  constexpr int openblas_pthreads = 1;
  const bool is_openblas = openblas_get_config != nullptr && openblas_get_parallel != nullptr;
  return {.version = version(),
          .backend = engine::Device::backend(),
          .kokkos = TESSERA_KOKKOS_VERSION,
          .mpi = mpi_library(),
          .hdf5 = TESSERA_HDF5_VERSION,
          .blas = is_openblas ? openblas_version() : "not OpenBLAS",
          .blas_has_own_threads = is_openblas && openblas_get_parallel() == openblas_pthreads,
          .instruction_set = hwy::TargetName(hwy::SupportedAndGeneratedTargets().front()),
          .modules = try_modules()};
}

}  // namespace tessera::doctor
