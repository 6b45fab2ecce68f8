#pragma once

#include <algorithm>
#include <vector>

#include "team/team.hpp"

namespace tessera {

/// Collective. Every rank's values, in rank order.
template <class T>
requires std::is_trivially_copyable_v<T> std::vector<T> gather_values(Team& team, const std::vector<T>& own) {
  std::string bytes;
  for (const auto& part : team.gather({reinterpret_cast<const char*>(own.data()), own.size() * sizeof(T)}))
    bytes += part;
  std::vector<T> all(bytes.size() / sizeof(T));
  std::ranges::copy(bytes, reinterpret_cast<char*>(all.data()));
  return all;
}

}  // namespace tessera
