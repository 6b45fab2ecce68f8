#include "app/process.hpp"

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "io/hdf5/start.hpp"
#include "linalg/fortran.hpp"

void tessera::prepare_process() {
  linalg::choose_openblas_kernels();
  io::start_hdf5_for_good();
  // glibc keeps up to twice as much freed memory as the largest block that it has unmapped. Without this one, it would
  // hand back each band-by-band matrix, and fault the next one in page by page.
  void* const volatile block = std::malloc(4 << 20);
  std::free(block);
}

/// As it is loaded, the SIMD library Highway spends 4 ms on measuring a timer that only its own benchmarks use. This
/// overrides that symbol. It is weak, so that a static Highway still links.
namespace hwy::platform {
// NOLINTNEXTLINE(readability-identifier-naming): Highway's name
[[gnu::weak]] std::uint64_t TimerResolution() { return 1; }
}  // namespace hwy::platform

/// By default GCC's OpenMP threads spin for milliseconds at each barrier. Beside another busy process they thereby use
/// up the time slices that the thread they wait for needs, and a job takes several times as long as on one thread.
///
/// libgomp has no call that shortens the spin, and reads its variables as it is loaded, before any code of the program
/// could set one. So the program answers in the C library's place. The environment itself stays as it is, for children.
extern "C" char* getenv(const char* name) noexcept {
  // Some tens of microseconds, about what it costs to sleep and wake. Two threads on one core lose it at every barrier.
  static char default_spin_count[] = "1000";
  char* value = ::secure_getenv(name);
  const bool takes_default =
      value == nullptr && std::strcmp(name, "GOMP_SPINCOUNT") == 0 && ::secure_getenv("OMP_WAIT_POLICY") == nullptr;
  return takes_default ? default_spin_count : value;
}
