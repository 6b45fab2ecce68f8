#include "engine/stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <queue>

#include "base/text.hpp"
#include "engine/skipped_items.hpp"
#include "team/stop_poll.hpp"

namespace tessera::engine {
namespace {

/// Reads a rank's items ahead of their use. Memory is lent to them in turn, so that the one that is used next never
/// waits for a later one.
class ReadAhead {
 public:
  struct Slot {
    Index item = 0;
    Index lent_bytes = 0;
    detail::ReadItem read{};
    std::shared_future<void> ready{};
  };

  /// Items share `bytes`. One of up to `max_item_bytes` is read alone.
  ReadAhead(Context& context, const detail::Flow& flow, int readers, Index bytes, Index max_item_bytes)
      : flow_(flow),
        timers_(context.timers()),
        readers_(context.workers(readers)),
        budget_(context.budget()),
        bytes_(bytes),
        max_item_bytes_(max_item_bytes) {}
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;

  /// The readers use what the caller is about to destroy.
  ~ReadAhead() {
    change([&] { is_closed_ = true; });
    for (const auto& slot : slots_) {
      if (slot.ready.valid()) slot.ready.wait();
    }
  }

  /// Starts on the items before that turn.
  void read_until(Index end) {
    const auto& reading = flow_.reading;
    for (; posted_ < std::min(end, reading.own.count); ++posted_) {
      auto& slot = slots_.emplace_back(Slot{reading.own.item(posted_)});
      if (!reading.bytes && reading.is_ready && reading.is_ready(slot.item)) {
        slot.read = flow_.read(slot.item, 0, false);
      } else {
        slot.ready = readers_.post([this, &slot, turn = posted_] { read(slot, turn); });
      }
    }
  }

  /// Waits for the next item.
  const Slot& front() {
    if (slots_.front().ready.valid()) slots_.front().ready.get();
    return slots_.front();
  }

  void pop() {
    give_back(slots_.front(), 0);
    slots_.pop_front();
  }

 private:
  template <class Change>
  void change(const Change& apply) {
    const std::scoped_lock lock(mutex_);
    apply();
    changed_.notify_all();
  }

  void give_back(Slot& slot, Index kept_bytes) {
    if (kept_bytes < slot.lent_bytes) change([&] { lent_ -= std::exchange(slot.lent_bytes, kept_bytes) - kept_bytes; });
  }

  void borrow(Slot& slot, Index turn) {
    std::exception_ptr failure;
    try {
      slot.lent_bytes = bytes_to_read(slot.item);
    } catch (...) {
      failure = std::current_exception();
    }
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_closed_ || (turn == next_turn_ && lent_ + slot.lent_bytes <= bytes_); });
    ++next_turn_;
    lent_ += slot.lent_bytes;
    changed_.notify_all();
    if (failure) std::rethrow_exception(failure);
  }

  [[nodiscard]] Index bytes_to_read(Index item) const {
    const Index bytes = flow_.reading.bytes(item);
    if (bytes <= max_item_bytes_) return std::min(bytes, bytes_);
    throw InputError(fmt::format("{}: needs {} to be read, but --memory leaves {}; {}", flow_.reading.name(item),
                                 format_bytes(static_cast<double>(bytes)),
                                 format_bytes(static_cast<double>(max_item_bytes_)),
                                 // A workspace may take most of what is added.
                                 budget_.advice(4 * (bytes - max_item_bytes_))));
  }

  void read(Slot& slot, Index turn) {
    try {
      if (flow_.reading.bytes) borrow(slot, turn);
      if (is_closed_) return;
      const Timers::Busy busy(timers_, Activity::read);
      slot.read = flow_.read(slot.item, slot.lent_bytes, false);
    } catch (const InputError& error) {
      if (flow_.reading.skipped == nullptr) throw;
      flow_.reading.skipped->skip(slot.item, error.what());
      slot.read = flow_.read(slot.item, 0, true);
    }
    give_back(slot, slot.read.load.bytes);
  }

  const detail::Flow& flow_;
  Timers& timers_;
  Workers& readers_;
  const Budget& budget_;
  Index bytes_;
  Index max_item_bytes_;
  Index posted_ = 0;
  std::deque<Slot> slots_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Index lent_ = 0;
  Index next_turn_ = 0;
  std::atomic<bool> is_closed_ = false;
};

/// Runs batches, and hands their outputs to the sink.
class Batches {
 public:
  Batches(Context& context, const detail::Flow& flow) : context_(context), flow_(flow) {}

  /// `only_item` is set for a batch of one.
  void run(std::optional<Index> only_item) {
    const auto& reading = flow_.reading;
    std::function<void()> output;
    const auto run_stage = [&] {
      std::optional<Timers::Busy> busy;
      if (reading.slots == 0) busy.emplace(context_.timers(), Activity::compute);
      output = flow_.run_batch();
    };
    if (only_item && reading.skipped != nullptr) {
      reading.skipped->attempt(*only_item, [&] { with_prefix(reading.name(*only_item), run_stage); });
    } else {
      run_stage();
    }
    if (!output) return;
    finish();
    if (!sink_) sink_.emplace(Device::is_gpu() ? 1 : 0);
    written_ = sink_->post(std::move(output));
  }

  void finish() {
    if (written_.valid()) std::exchange(written_, {}).get();
  }

 private:
  Context& context_;
  const detail::Flow& flow_;
  std::shared_future<void> written_;
  std::optional<Workers> sink_;
};

}  // namespace

std::vector<Index> deal(Team& team, const std::vector<Group>& groups) {
  std::vector<int> rank_of_item;
  if (team.is_first()) {
    std::vector<std::size_t> order(groups.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return groups[a].cost > groups[b].cost; });
    using CostAndRank = std::pair<Index, int>;
    std::priority_queue<CostAndRank, std::vector<CostAndRank>, std::greater<>> idlest;
    for (int rank = 0; rank < team.size(); ++rank) idlest.emplace(0, rank);
    std::vector<int> rank_of_group(groups.size());
    for (const auto group : order) {
      const auto [cost, rank] = idlest.top();
      idlest.pop();
      rank_of_group[group] = rank;
      idlest.emplace(cost + std::max<Index>(groups[group].cost, 1), rank);
    }
    for (std::size_t group = 0; group < groups.size(); ++group)
      rank_of_item.insert(rank_of_item.end(), groups[group].items, rank_of_group[group]);
  }
  team.broadcast_resized(rank_of_item);
  std::vector<Index> own;
  for (Index item = 0; item < std::ssize(rank_of_item); ++item) {
    if (rank_of_item[item] == team.rank()) own.push_back(item);
  }
  return own;
}

Share::Share(std::vector<Index> items)
    : count(std::ssize(items)), item([items = std::move(items)](Index turn) { return items[turn]; }) {}

void detail::run_flow(Context& context, const Flow& flow, Load limits) {
  const auto& reading = flow.reading;
  auto& team = context.team();
  const Index items = reading.own.count;
  const int readers = reading.readers > 0 ? reading.readers : context.threads();
  const auto memory = reading.bytes ? context.budget().take_rest(Pool::host) : Lease();
  if (reading.bytes) limits.bytes = limits.count > 1 ? std::min(limits.bytes, memory.bytes() / 3) : 0;
  // The next batch is read while this one runs.
  const Index max_ahead = std::max<Index>(std::min(limits.count, items), 2 * readers + 1);

  // Where items are uneven, ranks meet at equal shares of their work, so that one with many small items does not wait
  // for one with a few large.
  constexpr Index idle = std::numeric_limits<Index>::max();
  const Index fewest = team.min(reading.costs_alike ? -items : items > 0 ? items : idle);
  const Index polls = fewest == idle ? 0 : std::abs(fewest);
  Index polled = 0;
  Index due = items - 1;  // in polls times items, so that the first turn polls
  StopPoll stop_poll(team);

  Progress silent;
  auto& progress = reading.label.empty() ? silent : context.progress();
  progress.begin(reading.label, items);
  ReadAhead ahead(context, flow, readers, reading.bytes ? memory.bytes() - limits.bytes : 0, memory.bytes());
  Batches batches(context, flow);
  Load load{0, 0};
  std::vector<Index> members;
  for (Index turn = 0; turn < items; ++turn) {
    context.stop().throw_if_set();
    for (due += std::min(polls, items); due >= items; due -= items, ++polled) stop_poll.poll();
    ahead.read_until(reading.slots > 0 ? turn - std::ssize(members) + reading.slots : turn + 1 + max_ahead);
    if (const auto& slot = ahead.front(); slot.read.join_batch) {
      slot.read.join_batch();
      members.push_back(slot.item);
      load = {load.count + slot.read.load.count, load.bytes + slot.read.load.bytes};
    }
    if (!members.empty() && (load.count >= limits.count || load.bytes >= limits.bytes || turn + 1 == items)) {
      batches.run(limits.count == 1 && members.size() == 1 && reading.slots == 0 ? std::optional(members.front())
                                                                                 : std::nullopt);
      members.clear();
      load = {0, 0};
    }
    ahead.pop();
    progress.advance();
  }
  batches.finish();
  for (; polled < polls; ++polled) stop_poll.poll();
  if (reading.skipped != nullptr) reading.skipped->pool(team);
}

}  // namespace tessera::engine
