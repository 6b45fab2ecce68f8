#include "campaign/setbacks.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

// A record is an empty file, setbacks/TASK/KIND,UNIQUE,HOST.

namespace tessera::campaign {
namespace {

constexpr Index max_attempts = 3;

struct SetbackWords {
  std::string_view name;
  std::string_view account;
};

constexpr SetbackWords setback_words[] = {
    {"died", "its worker died or hung, as when it runs out of memory"},
    {"overdue", "it ran past task_time_limit"},
    {"outlasted-job", "it took a worker's whole time, up to the job's time limit"},
    {"interrupted", ""}};

}  // namespace

Path new_setback_file(const Store& store, Hash name, Setback setback, const std::string& host) {
  const auto folder = store.setbacks / to_hex(name);
  std::error_code ignored;
  create_directories(folder, ignored);
  return folder / fmt::format("{},{},{}", setback_words[static_cast<int>(setback)].name, unique_owner(), host);
}

Setbacks::Setbacks(const Store& store, Hash name) : files_(names_in(store.setbacks / to_hex(name))) {}

std::optional<std::string> Setbacks::cause_to_give_up() const {
  Index attempts = 0;
  std::vector<std::string> accounts;
  for (const auto& [name, account] : setback_words) {
    Index times = 0;
    std::set<std::string_view> hosts;
    for (const auto& file : files_) {
      const auto fields = split(file, ',');
      if (account.empty() || fields.front() != name) continue;
      ++times;
      hosts.insert(fields.back());
    }
    if (times > 0) accounts.push_back(fmt::format("{} ({} on {})", account, times, fmt::join(hosts, ", ")));
    attempts += times;
  }
  if (attempts < max_attempts) return std::nullopt;
  return fmt::format("given up after {} attempts: {}", attempts, fmt::join(accounts, "; "));
}

std::map<Hash, Index> read_setbacks(const Store& store) {
  std::map<Hash, Index> counts;
  for (const auto& folder : names_in(store.setbacks)) {
    if (const auto name = parse_hex(folder)) counts[*name] = Setbacks(store, *name).count();
  }
  return counts;
}

void forget_setbacks(const Store& store, Hash name) {
  const auto folder = store.setbacks / to_hex(name);
  for (const auto& file : names_in(folder)) ::unlink((folder / file).c_str());
  ::rmdir(folder.c_str());
}

}  // namespace tessera::campaign
