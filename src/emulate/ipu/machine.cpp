#include "emulate/ipu/machine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace tessera::ipu {

Index Counters::cycles() const {
  Index total = dma_cycles;
  for (const auto& [kernel, own] : kernel_cycles) total += own;
  return total;
}

Machine::Machine(Core core)
    : core_(std::move(core)), slots_(core_.slots.size(), {std::vector<Tagged>(core_.registers, {{}, -1})}) {
  for (const auto unit : {Unit::vmem, Unit::bamem}) {
    const Index vectors = core_.count(unit) > 0 ? core_.units.of(unit).vectors : 0;
    memories_.of(unit) = {std::vector<std::uint16_t>(vectors * lanes), std::vector<Index>(vectors)};
  }
}

const Schedule& Machine::busiest_loop() const {
  require(busiest_ != nullptr, "no loop has run");
  return *busiest_;
}

void Machine::refuse(const Issue& issue, const std::string& cause) const {
  const auto code = running_->loop.operations[issue.operation].code;
  throw SystemError(fmt::format("the schedule of {} is illegal: in cycle {}, {} in slot {} {}", running_->loop.kernel,
                                now_, opcode_names.at(static_cast<int>(code)), issue.slot + 1, cause));
}

Index Machine::tag_of(int operation, Index iteration) const {
  return (earlier_iterations_ + iteration) << 16 | operation;
}

void Machine::claim_unit(const Issue& issue, Unit unit) {
  if (issue.slot < 0 || issue.slot >= std::ssize(slots_) || !core_.slots[issue.slot].of(unit)) {
    refuse(issue, fmt::format("finds no {} unit there", name_of(unit)));
  }
  auto& slot = slots_[issue.slot];
  Index& free_at = is_memory(unit) ? port_free_at_.of(unit) : slot.free_at.of(unit);
  if (now_ < free_at)
    refuse(issue, fmt::format("finds the {} {} busy", name_of(unit), is_memory(unit) ? "port" : "unit"));
  if (std::exchange(slot.issued_at, now_) == now_) refuse(issue, "is the slot's second operation");
  free_at = now_ + core_.units.of(unit).interval;
  ++counters_.operations.of(unit);
}

Machine::Tagged& Machine::register_at(const Issue& issue, Register place) {
  if (place.slot < 0 || place.slot >= std::ssize(slots_) || place.number < 0 || place.number >= core_.registers) {
    refuse(issue, fmt::format("names register {}, but a slot has {}", place.number + 1, core_.registers));
  }
  return slots_[place.slot].registers[place.number];
}

void Machine::access(const Issue& issue, Index address, const Vector* stored, Vector& loaded) {
  const auto& operation = running_->loop.operations[issue.operation];
  auto& memory = memories_.of(operation.unit);
  if (operation.unit == Unit::vmem && (address % lanes != 0 || operation.pitch != 0)) refuse(issue, "is not aligned");
  const Index pitch = operation.pitch == 0 ? block_columns : operation.pitch;
  for (int row = 0; row < block_rows; ++row, address += pitch) {
    if (address < 0 || address + block_columns > std::ssize(memory.values)) {
      refuse(issue,
             fmt::format("reaches outside the {} vectors of {}", memory.stored_at.size(), name_of(operation.unit)));
    }
    Index& first = memory.stored_at[address / lanes];
    Index& last = memory.stored_at[(address + block_columns - 1) / lanes];
    if (stored != nullptr) {
      first = last = now_ + operation.latency(core_);
      std::copy_n(stored->begin() + row * block_columns, block_columns, &memory.values[address]);
    } else {
      if (now_ < std::max(first, last)) refuse(issue, "comes before a store's latency is over");
      std::copy_n(&memory.values[address], block_columns, loaded.begin() + row * block_columns);
    }
  }
}

void Machine::execute(const Issue& issue, Index iteration, std::span<const Index> arguments) {
  const auto& operation = running_->loop.operations[issue.operation];
  claim_unit(issue, operation.unit);
  Operands operands{};
  for (std::size_t i = 0; iteration >= 0 && i < operation.operands.size(); ++i) {
    const auto& held = register_at(issue, {issue.slot, issue.sources[i]});
    if (held.tag != tag_of(operation.operands[i].operation, iteration - operation.operands[i].distance)) {
      refuse(issue, "reads a register before its operand's latency is over, or after it was overwritten");
    }
    operands[i] = &held.vector;
  }
  auto& arrivals = in_flight_[static_cast<std::size_t>(now_ + operation.latency(core_)) % in_flight_.size()];
  auto& result = arrivals.emplace_back(InFlight{{{}, tag_of(issue.operation, iteration)}, &issue}).result.vector;
  const Index scalar = operation.scalar.at(iteration, arguments);
  if (iteration < 0) {
    result.fill(*operation.initial);
  } else if (is_memory(operation.unit)) {
    access(issue, scalar, operands[0], result);
  } else {
    result = compute(operation, operands, scalar);
  }
}

void Machine::run(const Schedule& schedule, Index iterations, std::span<const Index> arguments) {
  running_ = &schedule;
  const auto land = [&] {
    auto& arrivals = in_flight_[static_cast<std::size_t>(now_) % in_flight_.size()];
    for (const auto& [result, issue] : arrivals) {
      for (const auto target : issue->targets) register_at(*issue, target) = result;
    }
    arrivals.clear();
  };
  const Index start = now_;
  const Index end = start + (iterations - 1) * schedule.interval + schedule.length;
  auto bundle = schedule.bundles.begin();
  for (Index newest = 0; now_ < end; ++newest) {
    for (const Index next = std::min(end, now_ + schedule.interval); now_ < next; ++bundle) {
      for (const auto& issue : *bundle) {
        const auto& operation = schedule.loop.operations[issue.operation];
        const Index iteration = newest - issue.stage;
        const Index first = operation.is_final ? iterations - 1 : operation.initial ? -1 : 0;
        if (iteration < first || iteration >= iterations) continue;
        if (now_ + operation.latency(core_) > end) refuse(issue, "has its latency cut short by the end of the loop");
        execute(issue, iteration, arguments);
      }
      ++now_;
      land();
    }
    if (bundle == schedule.bundles.end()) bundle = schedule.bundles.begin();
  }
  earlier_iterations_ += iterations + 1;
  counters_.kernel_cycles[schedule.loop.kernel] += now_ - start;
  loop_cycles_[&schedule] += now_ - start;
  if (loop_cycles_[&schedule] > loop_cycles_[busiest_]) busiest_ = &schedule;
}

}  // namespace tessera::ipu
