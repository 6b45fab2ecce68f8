#include "dpm/example_cache.hpp"

#include <algorithm>
#include <tuple>

namespace tessera::dpm {

void keep_hardest(Entries& entries, Index count) {
  if (std::ssize(entries) <= count) return;
  std::ranges::stable_sort(entries, {}, [](const learn::SvmEntry& own) {
    return std::tuple(-own.head.dual, -own.head.score, own.head.key);
  });
  entries.resize(count);
}

Entries pool_entries(Team& team, Entries own, Index count) {
  constexpr Index at_once = 256;
  Entries all;
  if (team.size() == 1) all = std::exchange(own, {});
  while (team.min(own.empty() ? 1 : 0) == 0) {
    const Index sent = std::min(std::ssize(own), divide_up(at_once, team.size()));
    StateWriter writer;
    write_entries(writer, std::span(own).last(sent));
    own.resize(own.size() - sent);
    for (const auto& bytes : team.gather(writer.bytes)) {
      StateReader reader(bytes);
      std::ranges::move(read_entries(reader), std::back_inserter(all));
    }
    keep_hardest(all, count);
  }
  keep_hardest(all, count);
  std::ranges::sort(all, {}, [](const learn::SvmEntry& entry) { return entry.head.key; });
  return all;
}

void merge_entries(Entries& entries, Entries more) {
  std::ranges::move(more, std::back_inserter(entries));
  const auto identity = [](const learn::SvmEntry& own) { return std::tie(own.head.key, own.features); };
  std::ranges::stable_sort(entries, {}, identity);
  entries.erase(std::unique(entries.begin(), entries.end(),
                            [&](const auto& a, const auto& b) { return identity(a) == identity(b); }),
                entries.end());
}

void write_entries(StateWriter& writer, std::span<const learn::SvmEntry> entries) {
  writer.add(std::ssize(entries));
  for (const auto& [head, features] : entries) {
    writer.add(head);
    writer.add(std::ssize(features));
    writer.add_values(features);
  }
}

Entries read_entries(StateReader& reader) {
  Entries entries(reader.take<Index>());
  for (auto& [head, features] : entries) {
    head = reader.take<learn::SvmEntry::Head>();
    features = reader.take_values<std::int16_t>(reader.take<Index>());
  }
  return entries;
}

}  // namespace tessera::dpm
