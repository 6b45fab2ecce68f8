#include "emulate/ipu/machine.hpp"

#include <numeric>

#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

using namespace ipu;

Core small_core() {
  Core core{.registers = 8, .slots = {Slot{}, Slot{}, Slot{}}, .dma = {400, 250, 1}};
  core.slots[0].of(Unit::vmem) = core.slots[1].of(Unit::bamem) = core.slots[2].of(Unit::alu) =
      core.slots[1].of(Unit::alu) = true;
  core.units.of(Unit::alu) = {.latency = 2};
  core.units.of(Unit::vmem) = core.units.of(Unit::bamem) = {.latency = 5, .store_latency = 3, .vectors = 20};
  return core;
}

/// Squares the first 10 vectors of `source` into the next 10 of VMEM, as x + x * (x - 1).
Loop squares(Unit source) {
  Loop loop{"squares"};
  const auto x = loop.load(source, {0, lanes});
  loop.store(Unit::vmem, {10L * lanes, lanes},
             loop.apply(Opcode::add, x, loop.apply(Opcode::multiply, x, loop.apply(Opcode::subtract, x, 1))));
  return loop;
}

Counters run_squares(const Core& core, const Schedule& loop, Unit source) {
  Plane plane({1, 10L * lanes});
  std::iota(plane.values.begin(), plane.values.end(), 0);
  Machine machine(core);
  machine.read(plane, {source, 0, 0, 0, 10});
  machine.run(loop, 10);
  machine.write(plane, {Unit::vmem, 10L * lanes, 0, 0, 10});
  for (int x = 0; x < 10 * lanes; ++x) EXPECT_EQ(plane.values[x], x * x % 65536);
  return machine.counters();
}

TEST(IpuScheduler, OverlapsIterationsThatUseTwoMemories) {
  const auto loop = schedule(squares(Unit::bamem), small_core());
  // Four operations share two slots.
  EXPECT_EQ(loop.interval, 2);
  EXPECT_GT(loop.bundles.size(), 2) << "x outlives an interval";
  const auto counters = run_squares(small_core(), loop, Unit::bamem);
  EXPECT_EQ(counters.kernel_cycles.at("squares"), 9 * 2 + loop.length);
  EXPECT_EQ(counters.operations.of(Unit::alu), 30);
}

TEST(IpuScheduler, KeepsALoadBehindTheLastIterationsStore) {
  const auto loop = schedule(squares(Unit::vmem), small_core());
  EXPECT_EQ(loop.limit, "latency");
  const auto counters = run_squares(small_core(), loop, Unit::vmem);
  EXPECT_EQ(counters.cycles(), 10 * (5 + 2 + 2 + 2 + 3) + 20);
  EXPECT_EQ(counters.dma_startup_cycles, 650);
}

TEST(IpuScheduler, SlowsDownForWantOfRegistersAndThenRefuses) {
  auto core = small_core();
  core.registers = 2;
  const auto loop = schedule(squares(Unit::bamem), core);
  EXPECT_GT(loop.interval, 2);
  run_squares(core, loop, Unit::bamem);
  core.registers = 1;
  EXPECT_THAT(refusal_of([&] { schedule(squares(Unit::bamem), core); }),
              HasSubstr("needs 2 registers in a slot, but the core has 1"));
}

class IpuInterpreter : public ::testing::Test {
 public:
  /// Why the machine refuses the loop, once the test has spoilt it or the core.
  std::string objection() const {
    try {
      Machine(core).run(loop, 10);
    } catch (const SystemError& error) {
      return error.what();
    }
    return "";
  }

  Core core = small_core();
  Schedule loop = schedule(squares(Unit::vmem), core);
};

TEST_F(IpuInterpreter, RefusesAnOperandThatHasNotArrived) {
  EXPECT_EQ(objection(), "");
  ++core.units.of(Unit::alu).latency;
  EXPECT_THAT(objection(), HasSubstr("before its operand's latency is over"));
}

TEST_F(IpuInterpreter, RefusesAnOperandThatWasOverwritten) {
  for (auto& bundle : loop.bundles) {
    for (auto& issue : bundle) {
      issue.sources = {};
      for (auto& target : issue.targets) target.number = 0;
    }
  }
  EXPECT_THAT(objection(), HasSubstr("overwritten"));
}

TEST_F(IpuInterpreter, RefusesALoadOfAStoreInFlight) {
  loop.loop.operations.back().scalar.offset = lanes;
  ++core.units.of(Unit::vmem).store_latency;
  EXPECT_THAT(objection(), HasSubstr("before a store's latency is over"));
}

TEST_F(IpuInterpreter, RefusesTwoAccessesToOnePort) {
  core.slots[1].of(Unit::vmem) = true;
  auto second = loop.bundles[0].at(0);
  second.slot = 1;
  loop.bundles[0].push_back(second);
  EXPECT_THAT(objection(), HasSubstr("vmem port busy"));
}

TEST_F(IpuInterpreter, RefusesTwoOperationsInASlotAndAUnitThatIsNotThere) {
  loop.bundles[0].push_back({1, 0, 0});
  EXPECT_THAT(objection(), HasSubstr("no alu unit"));
  core.slots[0].of(Unit::alu) = true;
  EXPECT_THAT(objection(), HasSubstr("second operation"));
}

TEST_F(IpuInterpreter, RefusesAUnitThatIsStillBusy) {
  core.units.of(Unit::alu).interval = 5;
  EXPECT_THAT(objection(), HasSubstr("alu unit busy"));
}

TEST_F(IpuInterpreter, RefusesARegisterThatIsNotThere) {
  loop.bundles[0].at(0).targets.at(0).number = 8;
  EXPECT_THAT(objection(), HasSubstr("names register 9, but a slot has 8"));
}

TEST_F(IpuInterpreter, RefusesAddressesThatVmemDoesNotHave) {
  core.units.of(Unit::vmem).vectors = 19;
  EXPECT_THAT(objection(), HasSubstr("outside the 19 vectors of vmem"));
  loop.loop.operations.front().scalar.offset = 1;
  EXPECT_THAT(objection(), HasSubstr("not aligned"));
}

}  // namespace
}  // namespace tessera::test
