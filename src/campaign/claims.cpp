#include "campaign/claims.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/error.hpp"

namespace tessera::campaign {
namespace {

Path claim_folder(const Store& store, Hash name) { return store.claims / to_hex(name); }

void remove_claim(const Path& folder, const std::string& worker) {
  ::unlink((folder / worker).c_str());
  ::rmdir(folder.c_str());
}

}  // namespace

Claims::Claims(Store store, const WorkerId& worker)
    : store_(std::move(store)), worker_(worker.name()), prepared_(store_.claims / worker_) {}

Claims::~Claims() { remove_claim(prepared_, worker_); }

bool Claims::take(const Entry& entry) {
  if (!std::exchange(is_prepared_, true)) {
    create_directory(prepared_);
    File::open_output(prepared_ / worker_);
  }
  if (::rename(prepared_.c_str(), claim_folder(store_, entry.name).c_str()) == 0) {
    is_prepared_ = false;
    return true;
  }
  if (errno == ENOTEMPTY || errno == EEXIST) return false;
  throw SystemError(fmt::format("{}: cannot claim a task: {}", store_.claims.native(), last_system_error()));
}

void Claims::release(const Entry& entry) const { remove_claim(claim_folder(store_, entry.name), worker_); }

void Claims::fail(const Entry& entry, const std::string& cause) const {
  const auto claim = claim_folder(store_, entry.name) / worker_;
  // A worker that was taken for dead has lost its claim, and with it its say.
  if (!stamp_of(claim).exists()) return;
  const auto failure = failure_file(store_, entry);
  File::open_output(claim).write(0, std::as_bytes(std::span(cause)));
  create_directories(failure.parent_path());
  std::filesystem::rename(claim, failure);
  touch(store_.latest_failure);
  release(entry);
}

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

std::vector<Hash> clear_after_the_dead(const Store& store, const Liveness& liveness) {
  // The dead are found first: a worker that dies later may have made claims that the listing lacks.
  std::vector<WorkerId> dead;
  for (const auto& file : names_in(store.workers)) {
    if (const auto worker = WorkerId::parse(file); worker && liveness.is_dead(*worker)) dead.push_back(*worker);
  }
  // Each step comes before the removal of what leads to it, so that another worker can finish if this one is killed.
  std::vector<Hash> freed;
  for (const auto& [name, worker] : read_claims(store)) {
    if (!liveness.is_dead(worker)) continue;
    remove_temporary_files(store.output / shard_of(name), worker.owner);
    remove_claim(claim_folder(store, name), worker.name());
    freed.push_back(name);
  }
  for (const auto& folder : names_in(store.claims)) {
    if (parse_hex(folder)) ::rmdir((store.claims / folder).c_str());
  }
  for (const auto& worker : dead) {
    remove_claim(store.claims / worker.name(), worker.name());
    for (const auto& folder : {store.output, store.root}) remove_temporary_files(folder, worker.owner);
    ::unlink((store.workers / worker.name()).c_str());
  }
  return freed;
}

Path failure_file(const Store& store, const Entry& entry) {
  return fmt::format("{}/{}/{}{}", store.failures.native(), shard_of(entry.name), to_hex(entry.name),
                     to_hex(entry.identity));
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
