#include "campaign/claims.hpp"

#include <fmt/core.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"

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

Path claim_folder(const Store& store, Hash name) { return store.claims / to_hex(name); }

void remove_claim(const Path& folder, const std::string& worker) {
  ::unlink((folder / worker).c_str());
  ::rmdir(folder.c_str());
}

/// Of several that try this on one claim, only one makes a record.
void turn_into_setback(const Store& store, Hash name, const WorkerId& worker, Setback setback) {
  ::rename(claim_file(store, name, worker.name()).c_str(), new_setback_file(store, name, setback, worker.host).c_str());
  remove_claim(claim_folder(store, name), worker.name());
}

}  // namespace

// A record is an empty file, setbacks/TASK/KIND,UNIQUE,HOST.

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

Claims::Claims(Store store, const WorkerId& worker)
    : store_(std::move(store)), id_(worker), worker_(worker.name()), prepared_(store_.claims / worker_) {}

Claims::~Claims() { remove_claim(prepared_, worker_); }

bool Claims::take(const Entry& entry) {
  // A worker that was taken for dead has lost its prepared folder.
  if (!std::exchange(is_prepared_, true) || !stamp_of(prepared_).exists()) create_directory(prepared_);
  touch(prepared_ / worker_);
  if (::rename(prepared_.c_str(), claim_folder(store_, entry.name).c_str()) == 0) {
    is_prepared_ = false;
    return true;
  }
  if (errno == ENOTEMPTY || errno == EEXIST) return false;
  throw SystemError(fmt::format("{}: cannot claim a task: {}", store_.claims.native(), last_system_error()));
}

void Claims::release(const Entry& entry) const { remove_claim(claim_folder(store_, entry.name), worker_); }

void Claims::fail(const Entry& entry, const Failure& failure) const {
  const auto claim = claim_file(store_, entry.name, worker_);
  // A worker that was taken for dead has lost its claim, and with it its say.
  if (!stamp_of(claim).exists()) return;
  const auto file = failure_file(store_, entry);
  const auto text = failure.cause + '\0' + to_text(failure.allowance);
  File::open_output(claim).write(0, std::as_bytes(std::span(text)));
  create_directories(file.parent_path());
  std::filesystem::rename(claim, file);
  touch(store_.latest_failure);
  release(entry);
}

void Claims::set_back(const Entry& entry, Setback setback) const {
  turn_into_setback(store_, entry.name, id_, setback);
}

Path claim_file(const Store& store, Hash name, const std::string& worker) { return claim_folder(store, name) / worker; }

std::map<Hash, WorkerId> read_claims(const Store& store) {
  std::map<Hash, WorkerId> claims;
  for (const auto& folder : names_in(store.claims)) {
    const auto name = parse_hex(folder);
    if (!name) continue;
    for (const auto& file : names_in(store.claims / folder)) {
      if (const auto worker = WorkerId::parse(file)) claims[*name] = *worker;
    }
  }
  return claims;
}

void clear_after_the_dead(const Store& store, const Liveness& liveness) {
  // The dead are found first: a worker that dies later may have made claims that the listing lacks.
  std::vector<WorkerId> dead;
  for (const auto& file : names_in(store.workers)) {
    if (const auto worker = WorkerId::parse(file); worker && liveness.is_surely_dead(*worker)) dead.push_back(*worker);
  }
  // Each step comes before the removal of what leads to it, so that another worker can finish if this one is killed.
  for (const auto& [name, worker] : read_claims(store)) {
    if (!liveness.is_surely_dead(worker)) continue;
    remove_temporary_files(store.output / shard_of(name), worker.owner);
    turn_into_setback(store, name, worker, Setback::died);
  }
  for (const auto& folder : names_in(store.claims)) {
    if (parse_hex(folder)) ::rmdir((store.claims / folder).c_str());
  }
  for (const auto& worker : dead) {
    remove_claim(store.claims / worker.name(), worker.name());
    for (const auto& folder : {store.output, store.root}) remove_temporary_files(folder, worker.owner);
    ::unlink((store.workers / worker.name()).c_str());
  }
}

Path failure_file(const Store& store, const Entry& entry) {
  return fmt::format("{}/{}/{}{}", store.failures.native(), shard_of(entry.name), to_hex(entry.name),
                     to_hex(entry.identity ^ entry.former_defaults));
}

Failure read_failure(const Store& store, const Entry& entry) {
  std::ifstream file(failure_file(store, entry));
  std::string cause;
  std::string allowance;
  std::getline(std::getline(file, cause, '\0'), allowance);
  return {cause, parse_allowance(allowance)};
}

std::multimap<Hash, Hash> read_failures(const Store& store) {
  std::multimap<Hash, Hash> failures;
  for (const auto& shard : names_in(store.failures)) {
    for (const auto& file : names_in(store.failures / shard)) {
      const auto name = parse_hex(file.substr(0, 16));
      const auto identity = name ? parse_hex(file.substr(16)) : std::nullopt;
      if (identity) failures.emplace(*name, *identity);
    }
  }
  return failures;
}

}  // namespace tessera::campaign
