#include <fmt/core.h>
#include <unicorn/unicorn.h>

#include "base/error.hpp"
#include "emulate/mcu/core.hpp"
#include "emulate/mcu/pipeline.hpp"

namespace tessera::mcu {
namespace {

constexpr Index page_bytes = 4096;
/// Where a call returns to. Nothing runs there.
constexpr Address return_address = 0x0700'0000;

void check(uc_err status, const char* action) {
  if (status != UC_ERR_OK) throw SystemError(fmt::format("Unicorn cannot {}: {}", action, uc_strerror(status)));
}

uc_engine* open_engine() {
  uc_engine* engine = nullptr;
  // UC_MODE_MCLASS would select a Cortex-M33, whatever the model.
  check(uc_open(UC_ARCH_ARM, UC_MODE_THUMB, &engine), "start");
  return engine;
}

class UnicornCore : public Core {
 public:
  UnicornCore(const Target& target, Program program)
      : target_(target),
        program_(std::move(program)),
        engine_(open_engine(), uc_close),
        instructions_(program_.code.size() / 2),
        owners_(instructions_.size()),
        code_cache_(target, target.instruction_cache_bytes),
        data_cache_(target, target.data_cache_bytes) {
    auto* const engine = engine_.get();
    check(uc_ctl_set_cpu_model(engine, UC_CPU_ARM_CORTEX_M4), "model a Cortex-M4");
    check(uc_mem_map(engine, flash_start, round_up(target.flash_bytes, page_bytes), UC_PROT_READ | UC_PROT_EXEC),
          "map the flash");
    check(uc_mem_map(engine, ram_start, round_up(target.ram_bytes, page_bytes), UC_PROT_READ | UC_PROT_WRITE),
          "map the RAM");
    check(uc_mem_map(engine, return_address, page_bytes, UC_PROT_EXEC), "map a place to return to");
    check(uc_mem_write(engine, flash_start, program_.code.data(), program_.code.size()), "write the flash");
    for (std::size_t i = 0; i < program_.functions.size(); ++i) {
      const auto& function = program_.functions[i];
      std::fill(owners_.begin() + slot_of(function.start), owners_.begin() + slot_of(function.end), i);
    }
    const uc_cb_hookcode_t on_code = [](uc_engine*, std::uint64_t address, std::uint32_t, void* core) {
      static_cast<UnicornCore*>(core)->execute(address);
    };
    const uc_cb_hookmem_t on_memory = [](uc_engine*, uc_mem_type type, std::uint64_t address, int bytes, std::int64_t,
                                         void* core) {
      static_cast<UnicornCore*>(core)->access(address, bytes, type == UC_MEM_WRITE);
    };
    uc_hook hook = 0;
    check(uc_hook_add(engine, &hook, UC_HOOK_CODE, reinterpret_cast<void*>(on_code), this, 1, 0), "watch instructions");
    check(uc_hook_add(engine, &hook, UC_HOOK_MEM_READ | UC_HOOK_MEM_WRITE, reinterpret_cast<void*>(on_memory), this, 1,
                      0),
          "watch memory");
  }

  void write(Address address, std::span<const std::byte> bytes) override {
    check(uc_mem_write(engine_.get(), address, bytes.data(), bytes.size()), "write memory");
  }
  void read(Address address, std::span<std::byte> bytes) override {
    check(uc_mem_read(engine_.get(), address, bytes.data(), bytes.size()), "read memory");
  }

  Call call(Address function, std::array<std::uint32_t, 4> arguments, Address stack_top, Index max_cycles) override {
    for (int i = 0; i < 4; ++i) set_register(UC_ARM_REG_R0 + i, arguments[i]);
    set_register(UC_ARM_REG_SP, stack_top);
    set_register(UC_ARM_REG_LR, return_address | 1);
    code_cache_.clear();
    data_cache_.clear();
    run_ = {.call = {.cycles = std::vector<Index>(program_.functions.size()), .lowest_stack_write = stack_top},
            .max_cycles = max_cycles,
            .address = function,
            .expected = function};
    const auto status = uc_emu_start(engine_.get(), function | 1, return_address, 0, 0);
    if (status != UC_ERR_OK) fail(fmt::format("faulted: {}", uc_strerror(status)));
    if (run_.pipeline.now() > max_cycles) fail(fmt::format("did not return within {} cycles", max_cycles));
    if (register_value(UC_ARM_REG_PC) != return_address) fail("stopped before it returned");
    arrive_at(return_address);
    run_.call.result = register_value(UC_ARM_REG_R0);
    return run_.call;
  }

 private:
  struct Run {
    Call call;
    Index max_cycles = 0;
    Address address = 0;   ///< of the instruction under way
    Address expected = 0;  ///< of the one that lies behind it
    const Instruction* instruction = nullptr;
    Pipeline pipeline{};
    Index charged = 0;
  };

  static Address slot_of(Address address) { return (address - flash_start) / 2; }

  void set_register(int name, std::uint32_t value) {
    check(uc_reg_write(engine_.get(), name, &value), "write a register");
  }
  std::uint32_t register_value(int name) {
    std::uint32_t value = 0;
    uc_reg_read(engine_.get(), name, &value);
    return value;
  }
  std::uint32_t operand_size(int number, bool is_signed) {
    const auto value = register_value(number == 14 ? UC_ARM_REG_LR : UC_ARM_REG_R0 + number);
    return is_signed && value >> 31 != 0 ? -value : value;
  }

  [[noreturn]] void fail(const std::string& what) const {
    throw SystemError(fmt::format("the firmware {}, at {:#010x} in {}", what, run_.address,
                                  program_.functions[owners_[slot_of(run_.address)]].name));
  }

  const Instruction& instruction_at(Address address) {
    auto& instruction = instructions_[slot_of(address)];
    if (instruction.bytes == 0)
      instruction = decoder_.decode(std::string_view(program_.code).substr(address - flash_start));
    return instruction;
  }

  Index fetch_delay(Address address, int bytes) {
    return code_cache_.read(address) + (bytes > 2 ? code_cache_.read(address + 2) : 0);
  }

  /// Ends the instruction under way. Unicorn does not report those that an IT block skips; they show as a gap.
  void arrive_at(Address address) {
    const auto* const last = run_.instruction;
    if (last == nullptr) return;
    if (last->may_branch && (address != run_.expected || !last->is_conditional)) {
      run_.pipeline.wait(target_.refill_cycles);
    } else {
      for (Address at = run_.expected; at < address; at += instruction_at(at).bytes) {
        run_.pipeline.wait(fetch_delay(at, instruction_at(at).bytes));
        run_.pipeline.skip();
      }
    }
    const Index now = run_.pipeline.now();
    run_.call.cycles[owners_[slot_of(run_.address)]] += now - std::exchange(run_.charged, now);
  }

  void execute(Address address) {
    if (slot_of(address) >= instructions_.size() || run_.pipeline.now() > run_.max_cycles) {
      uc_emu_stop(engine_.get());
      return;
    }
    arrive_at(address);
    const auto& instruction = instruction_at(address);
    run_.address = address;
    run_.expected = address + instruction.bytes;
    run_.instruction = &instruction;
    ++run_.call.instructions;
    run_.pipeline.wait(fetch_delay(address, instruction.bytes));
    run_.pipeline.issue(instruction);
    if (instruction.kind == Instruction::Kind::divide) {
      run_.pipeline.wait(division_delay(operand_size(instruction.dividend, instruction.is_signed),
                                        operand_size(instruction.divisor, instruction.is_signed)));
    }
  }

  void access(Address address, int bytes, bool is_write) {
    run_.pipeline.wait(misalignment_delay(address, bytes));
    if (is_write) run_.call.lowest_stack_write = std::min(run_.call.lowest_stack_write, address);
    if (address - flash_start < target_.flash_bytes) run_.pipeline.wait(data_cache_.read(address));
  }

  Target target_;
  Program program_;
  std::unique_ptr<uc_engine, decltype(&uc_close)> engine_;
  Decoder decoder_;
  std::vector<Instruction> instructions_;  ///< one for each halfword of the code, as is the next
  std::vector<std::uint16_t> owners_;      ///< index into the program's functions
  FlashCache code_cache_;
  FlashCache data_cache_;
  Run run_;
};

}  // namespace
}  // namespace tessera::mcu

tessera::mcu::Core* tessera_make_core(const tessera::mcu::Target& target, const tessera::mcu::Program& program) {
  return new tessera::mcu::UnicornCore(target, program);
}
