#include "engine/gpu_share.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "team/team.hpp"

namespace tessera::engine {
namespace {

std::optional<GpuShare> settled_share;

}  // namespace

GpuShare gpu_share(const std::vector<std::vector<std::string>>& visible, int rank) {
  if (visible[rank].empty()) return {};
  std::map<std::string, int> users;
  int number = 0;
  for (int taker = 0; taker < std::ssize(visible); ++taker) {
    const auto& seen = visible[taker];
    if (seen.empty()) continue;
    const auto taken = std::ranges::min_element(seen, {}, [&](const std::string& gpu) { return users[gpu]; });
    ++users[*taken];
    if (taker == rank) number = static_cast<int>(taken - seen.begin());
  }
  return {number, users[visible[rank][number]]};
}

void share_out_gpus(Team& world) {
  if (world.size() == 1) return;
  std::vector<std::vector<std::string>> visible;
  for (const auto& list : world.gather(fmt::format("{}", fmt::join(detail::visible_gpus(), "\n")))) {
    const auto identities = split_lines(list);
    visible.emplace_back(identities.begin(), identities.end());
  }
  settled_share = gpu_share(visible, world.rank());
}

const std::optional<GpuShare>& detail::settled_gpu_share() { return settled_share; }

}  // namespace tessera::engine
