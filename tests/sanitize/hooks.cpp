// What the instruments need: GCC's coverage in the form that libFuzzer reads, and libraries that stay loaded.
#include <array>
#include <cstdint>

namespace {

[[gnu::section("__libfuzzer_extra_counters"), gnu::used]] std::array<std::uint8_t, 1 << 16> visits;

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

// libFuzzer has its own, which only says that it is no longer supported. The linker sends the calls here.
void __wrap___sanitizer_cov_trace_pc() {
  const auto block = reinterpret_cast<std::uintptr_t>(__builtin_return_address(0));
  ++visits[(block * 0x9E3779B97F4A7C15) >> 48];
}

// libFuzzer learns from comparisons of integers only.
void __sanitizer_cov_trace_cmpf(float /*first*/, float /*second*/) {}
void __sanitizer_cov_trace_cmpd(double /*first*/, double /*second*/) {}

// A leak in a library that has been unloaded cannot be told from ours.
int dlclose(void* /*library*/) { return 0; }
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
