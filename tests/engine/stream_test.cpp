#include "engine/stream.hpp"

#include <csignal>
#include <numeric>
#include <thread>

#include "engine/skipped_items.hpp"
#include "engine/tiles.hpp"
#include "team/launcher.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/program.hpp"

namespace tessera::test {
namespace {

using engine::Batch;
using engine::Pool;
using Numbers = std::vector<Index>;

class Streams : public testing::Test {
 public:
  /// The squares of the numbers below `count`. Earlier ones take longer, so they are read out of order.
  engine::Source<Index> squares(Index count) {
    const auto read = [count](Index item) {
      std::this_thread::sleep_for(std::chrono::microseconds(200 * ((count - item) % 4)));
      return item * item;
    };
    const auto name = [](Index item) { return "item " + std::to_string(item); };
    return {{"squares", {count, std::identity()}, &skipped, name}, read};
  }

  std::vector<Numbers> batches_of(const engine::Source<Index>& source, engine::Load limits) {
    std::vector<Numbers> batches;
    const auto stage = [](Batch<Index>& batch) {
      Numbers items;
      for (const auto& entry : batch) items.push_back(entry.item);
      return items;
    };
    engine::stream(context, source, limits, stage, [&](Numbers& items) { batches.push_back(items); });
    return batches;
  }

  Team team{Placement{.threads = 3}};
  engine::Context context{team};
  engine::SkippedItems skipped;
};

TEST_F(Streams, BatchesComeInOrderAndEndAtEitherLimit) {
  EXPECT_THAT(batches_of(squares(7), {.count = 3}), ElementsAre(Numbers{0, 1, 4}, Numbers{9, 16, 25}, Numbers{36}));
  auto weighed = squares(6);
  weighed.load = [](Index square) { return engine::Load{1, square}; };
  EXPECT_THAT(batches_of(weighed, {9, 14}), ElementsAre(Numbers{0, 1, 4, 9}, Numbers{16}, Numbers{25}));
  EXPECT_THAT(batches_of(squares(0), {}), testing::IsEmpty());
}

TEST_F(Streams, BadItemsAreLeftOutOrBlankAndAreRecorded) {
  auto source = squares(5);
  source.read = [](Index item) { return item % 3 == 1 ? throw InputError("unreadable") : item; };
  EXPECT_THAT(batches_of(source, {.count = 2}), ElementsAre(Numbers{0, 2}, Numbers{3}));
  source.blank = [](Index) { return -1; };
  EXPECT_THAT(batches_of(source, {.count = 9}), ElementsAre(Numbers{0, -1, 2, 3, -1}));
  engine::stream(context, squares(4), {}, [](Batch<Index>& one) {
    if (one.front().number == 3) throw InputError("too large");
  });
  EXPECT_THAT(skipped.reasons(),
              ElementsAre(testing::Pair(1, "unreadable"), testing::Pair(3, "item 3: too large"), testing::Key(4)));
  source.reading.skipped = nullptr;
  EXPECT_EQ(refusal_of([&] { batches_of(source, {}); }), "unreadable");
}

TEST_F(Streams, ReadersStayWithinWhatIsLeftOfTheBudget) {
  context.begin_task({.memory_bytes = 130});
  const auto model = context.budget().take(Pool::host, 30, "the model");
  std::atomic<Index> held = 0;
  std::atomic<Index> max_held = 0;
  auto source = squares(40);
  source.reading.bytes = [](Index item) { return item == 20 ? 101 : 50; };
  source.read = [&](Index item) {
    if (const Index now = ++held; now > max_held) max_held = now;
    return item;
  };
  engine::stream(context, source, {}, [&](Batch<Index>&) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    --held;
  });
  EXPECT_EQ(max_held, 2);
  EXPECT_THAT(skipped.reasons(), ElementsAre(testing::Pair(20, HasSubstr("item 20: needs"))));
  EXPECT_EQ(context.budget().left(Pool::host), 100);
  EXPECT_EQ(context.budget().take_up_to(Pool::host).bytes(), 75);
  EXPECT_THAT(refusal_of([&] { std::ignore = context.budget().take(Pool::host, 3 * mebibyte, "the lists"); }),
              testing::AllOf(HasSubstr("the lists would take"), HasSubstr("at least 4M")));
}

TEST_F(Streams, AStopEndsOneAndTheNextWorks) {
  Index seen = 0;
  const auto stop_at_third = [&](Batch<Index>&) { context.stop().set(++seen == 3 ? SIGINT : 0); };
  EXPECT_THAT([&] { engine::stream(context, squares(1000), {}, stop_at_third); },
              testing::Throws<Error>(testing::Property(&Error::code, ExitCode::stopped)));
  EXPECT_EQ(seen, 3);
  context.stop().set(0);
  EXPECT_THAT(batches_of(squares(2), {.count = 2}), ElementsAre(Numbers{0, 1}));
}

TEST_F(Streams, KeptTilesAreReadOnceAndOthersInEachPass) {
  constexpr Index lines = 11;
  std::array<std::atomic<int>, lines> reads{};
  engine::Tiles tiles(context);
  tiles.open({.strip = deal_lines(lines, 4, 0, 1), .line_bytes = sizeof(Index), .lines_per_read = 3, .kept_tiles = 1},
             [&](LineRange range, std::byte* bytes) {
               std::iota(reinterpret_cast<Index*>(bytes), reinterpret_cast<Index*>(bytes) + range.count, range.first);
               for (Index line = range.first; line < range.first + range.count; ++line) ++reads[line];
             });
  for (int pass = 0; pass < 2; ++pass) {
    Numbers seen(lines, -1);
    tiles.for_each("pass", [&](LineRange range, std::byte* tile) {
      context.device().download(&seen[range.first], tile, bytes_of<Index>(range.count));
    });
    EXPECT_THAT(seen, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
  }
  EXPECT_THAT(std::vector<int>(reads.begin(), reads.end()), ElementsAre(1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2));
}

TEST(Dealing, RanksGetEqualCostsAndWholeGroups) {
  if (!needs_mpi()) {
    auto command = tessera_command({"--gtest_filter=Dealing.*"}, 3);
    std::ranges::replace(command, program(), this_program().native());
    const auto finished = Process(command).wait();
    EXPECT_EQ(finished.code, 0) << finished.out << finished.err;
    return;
  }
  auto team = Team::launch({});
  EXPECT_EQ(engine::deal(team, std::vector<engine::Group>(5)),
            (std::array<Numbers, 3>{{{0, 3}, {1, 4}, {2}}}[team.rank()]));
  const auto own = engine::deal(team, {{1, 2}, {3, 6}, {1, 1}, {2, 3}, {1, 4}, {1, 2}});
  EXPECT_EQ(own, (std::array<Numbers, 3>{{{1, 2, 3}, {7, 8}, {0, 4, 5, 6}}}[team.rank()]));

  // Ranks with many items, one and none still meet, and learn of one another's bad items.
  engine::Context context(team);
  engine::SkippedItems skipped;
  const engine::Share share{std::array{500, 1, 0}[team.rank()], [&](Index turn) { return 1000 * team.rank() + turn; }};
  const auto read = [](Index item) { return item == 1000 ? throw InputError("bad") : item; };
  engine::stream(context, engine::Source<Index>{{"uneven", share, &skipped}, read}, {.count = 7}, [](Batch<Index>&) {});
  EXPECT_THAT(skipped.reasons(), ElementsAre(testing::Key(1000)));
}

}  // namespace
}  // namespace tessera::test
