#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "engine/context.hpp"

// The one pipeline. Items flow from a source, on reading threads, through a stage, on the main thread, into a sink.
namespace tessera::engine {

class SkippedItems;

/// Consecutive items that stay on one rank, as the frames of a tracked video must.
struct Group {
  Index items = 1;
  Index cost = 1;
};

/// Collective. This rank's items, ascending. The costliest group goes first, each to the rank that has least, so that
/// ranks finish together; groups of equal cost go to the ranks in turn. Only the first rank's `groups` count.
std::vector<Index> deal(Team& team, const std::vector<Group>& groups);

/// The items of one rank, in the order of their use.
struct Share {
  Share(Index count, std::function<Index(Index turn)> item) : count(count), item(std::move(item)) {}
  /// Implicit, so that a source takes what `deal` gives.
  Share(std::vector<Index> items);

  Index count;
  std::function<Index(Index turn)> item;
};

/// What an item counts for in a batch, or the most that a batch takes. A batch runs once either limit is reached.
struct Load {
  Index count = 1;
  Index bytes = std::numeric_limits<Index>::max();
};

/// How a source's items are read.
struct Reading {
  std::string label;  ///< of the progress bar
  Share own;
  /// Records the items that an input error hits, in reading or alone in a batch. If null, that error ends the task.
  SkippedItems* skipped = nullptr;
  std::function<std::string(Index)> name{};  ///< for the errors that do not name the item themselves
  /// The most memory that an item takes while it is read. Readers wait for it in turn, and an item that needs more than
  /// the budget has left is bad. Called on a reader.
  std::function<Index(Index)> bytes{};
  bool costs_alike = false;  ///< its items take about equally long, so ranks can keep in step item by item
  int readers = 0;           ///< 0 for as many as the rank has threads
  /// For a source that reads into buffers of its own: so many items lie there at most, until their batch has run. Its
  /// stage only queues work, and so times itself.
  Index slots = 0;
  std::function<bool(Index)> is_ready{};  ///< true if reading it costs nothing, and so needs no reader
};

template <class Item>
struct Source {
  Reading reading;
  std::function<Item(Index)> read;          ///< several threads call it at once
  std::function<Load(const Item&)> load{};  ///< by default one, and the bytes that its reading took
  std::function<Item(Index)> blank{};       ///< stands in for an item that cannot be read, which else is left out
};

template <class Item>
struct Numbered {
  Index number;
  Item item;
};

template <class Item>
using Batch = std::vector<Numbered<Item>>;

namespace detail {

struct ReadItem {
  Load load;
  std::function<void()> join_batch;
};

/// A source, a stage and a sink, with their types hidden.
struct Flow {
  const Reading& reading;
  std::function<ReadItem(Index item, Index reading_bytes, bool is_bad)> read;
  std::function<std::function<void()>()> run_batch;  ///< returns the sink's work, if any
};

void run_flow(Context& context, const Flow& flow, Load limits);

}  // namespace detail

/// Collective. Reads this rank's items ahead of their use, within what is left of the budget, and calls
/// `stage(Batch<Item>&)` for batches of them, in order. `sink` gets what each call returns, also in order; beside a GPU
/// it has a thread of its own. Polls for a stop, shows progress and times the activities.
///
/// The stage may make collective calls only if all ranks have equally many items and batches. It may not stream.
template <class Item, class Stage, class Sink = std::nullptr_t>
void stream(Context& context, const Source<Item>& source, Load limits, const Stage& stage, const Sink& sink = nullptr) {
  Batch<Item> batch;
  const auto read = [&](Index number, Index reading_bytes, bool is_bad) -> detail::ReadItem {
    if (is_bad && !source.blank) return {{0, 0}, nullptr};
    auto item = std::make_shared<Item>(is_bad ? source.blank(number) : source.read(number));
    return {source.load ? source.load(*item) : Load{1, reading_bytes}, [&batch, number, item] {
              batch.push_back({number, std::move(*item)});
            }};
  };
  const auto run_batch = [&]() -> std::function<void()> {
    auto full = std::exchange(batch, {});
    if constexpr (std::is_null_pointer_v<Sink>) {
      stage(full);
      return nullptr;
    } else {
      return [&sink, output = std::make_shared<decltype(stage(full))>(stage(full))] { sink(*output); };
    }
  };
  detail::run_flow(context, {source.reading, read, run_batch}, limits);
}

}  // namespace tessera::engine
