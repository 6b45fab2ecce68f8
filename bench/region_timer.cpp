// A Kokkos tool, for KOKKOS_TOOLS_LIBS. At exit it prints the seconds of each twin's region, as lines of "twin NAME S".

#include <chrono>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

std::vector<std::pair<std::string, Clock::time_point>> open_regions;
/// Never destroyed, since Kokkos ends at exit.
auto& seconds = *new std::map<std::string, double>;

}  // namespace

extern "C" void kokkosp_push_profile_region(const char* name) { open_regions.emplace_back(name, Clock::now()); }

extern "C" void kokkosp_pop_profile_region() {
  const auto& [name, start] = open_regions.back();
  if (name.starts_with("twin ")) seconds[name] += std::chrono::duration<double>(Clock::now() - start).count();
  open_regions.pop_back();
}

extern "C" void kokkosp_finalize_library() {
  for (const auto& [name, total] : seconds) std::fprintf(stderr, "%s %.9f\n", name.c_str(), total);
}
