#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "linalg/fortran.hpp"

// Null in any other BLAS.
extern "C" {
[[gnu::weak]] char* openblas_get_corename();
[[gnu::weak]] void gotoblas_dynamic_init();
[[gnu::weak]] void gotoblas_dynamic_quit();
}

namespace tessera::linalg {

bool choose_openblas_kernels() noexcept {
#ifdef __x86_64__
  constexpr auto variable = "OPENBLAS_CORETYPE";
  if (gotoblas_dynamic_init == nullptr || gotoblas_dynamic_quit == nullptr || std::getenv(variable) != nullptr)
    return false;
  const std::string_view chosen = openblas_get_corename();
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, chosen) > 0;
  };
  const bool is_oldest = is_one_of({"Prescott", "Katmai", "Barcelona"});
  __builtin_cpu_init();
  const char* better = is_oldest && __builtin_cpu_supports("avx2") ? "Haswell" : nullptr;
  if ((is_oldest || is_one_of({"Haswell", "Zen"})) && __builtin_cpu_supports("avx512vl")) better = "SkylakeX";
  if (better == nullptr) return false;
  ::setenv(variable, better, 1);
  gotoblas_dynamic_quit();
  gotoblas_dynamic_init();
  // Slurm would hand it on to nodes with other processors.
  ::unsetenv(variable);
  return true;
#else
  return false;
#endif
}

}  // namespace tessera::linalg
