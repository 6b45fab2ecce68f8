#include <numeric>

#include "emulate/mcu/core.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/program.hpp"

namespace tessera::test {
namespace {

class Timing : public InFolder {
 public:
  /// A function for each sequence, with `;` between instructions. r0 points into the RAM, r1 is 8 and r2 is 0.
  void assemble(const Words& sequences) {
    std::string text = ".syntax unified\n.thumb\n.global falls_classify\nfalls_classify:\n";
    for (std::size_t i = 0; i < sequences.size(); ++i) {
      const auto name = "f" + std::to_string(i);
      text +=
          replaced(".balign 8\n.thumb_func\nNAME: " + sequences[i] + "; bx lr\n.size NAME, . - NAME\n", "NAME", name);
    }
    const auto finished =
        Process({"arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mfloat-abi=hard", "-nostdlib", "-T",
                 source_folder() / "src/emulate/mcu/firmware/link.ld", write("code.s", text), "-o", at("code.elf")})
            .wait();
    ASSERT_EQ(finished.code, 0) << finished.err;
  }

  /// Without the return.
  [[nodiscard]] Index cycles_of(std::size_t sequence, const mcu::Target& target = {}) const {
    const mcu::Program program(contents_of(at("code.elf")));
    const auto call = make_core(target, program)
                          ->call(program.address_of("f" + std::to_string(sequence)), {mcu::ram_start + 2048, 8, 0, 0},
                                 mcu::ram_start + 1024, 100'000);
    return std::reduce(call.cycles.begin(), call.cycles.end()) - 1 - target.refill_cycles;
  }
};

TEST_F(Timing, ShortSequencesTakeTheCyclesOfArmsManual) {
  constexpr Index refill = 2;
  const std::vector<std::pair<std::string, Index>> cases = {
      {"adds r1, #1; lsls r2, r1, #2; clz r3, r2; nop", 4},
      {"mul r3, r1, r1; mla r3, r1, r1, r3; umull r2, r3, r1, r1; smlad r3, r1, r1, r3", 4},
      {"udiv r3, r2, r1", 2},
      {"mov r3, #-1; movs r2, #1; udiv r3, r3, r2", 2 + 12},
      {"mov r3, #-1; sdiv r3, r3, r1", 1 + 2},
      {"ldr r3, [r0]", 2},
      {"ldr r1, [r0]; ldrb r2, [r0, #4]; ldr r3, [r0, #8]", 4},
      {"ldr r2, [r0]; ldr r3, [r0, r2]", 4},
      {"ldr r3, [r0]; str r1, [r0, r1]", 3},
      {"str r1, [r0, r1]; ldr r3, [r0]", 4},
      {"str r1, [r0, #4]", 1},
      {"adds r0, #4; ldr r3, [r0]", 1 + 1 + 2},
      {"ldr r3, [r0, #2]", 3},
      {"ldr r3, [r0, #1]", 4},
      {"ldrh r3, [r0, #1]", 3},
      {"ldr r1, [r0]; ldrd r2, r3, [r0]", 2 + 3},
      {"ldm r0!, {r1, r2, r3}", 4},
      {"push {r4, r5}; pop {r4, r5}", 6},
      {"bl 1f; 1: mov lr, #0x07000000; adds lr, #1", 1 + refill + 2},
      {"push {r4, lr}; pop {r4, pc}", 3 + 3 - 1},
      {"b 1f; nop; 1:", 1 + refill},
      {"cbz r1, 1f; nop; 1:", 2},
      {"cbz r2, 1f; nop; 1:", 1 + refill},
      {"1: subs r1, #1; bne 1b", 8 * 2 + 7 * refill},
      {"tbb [pc, r2]; .byte 1, 1", 2 + refill},
      {"cmp r1, #8; it eq; moveq r3, r1", 2},
      {"cmp.w r1, #8; it eq; moveq r3, r1", 3},
      {"cmp r1, #8; ite ne; ldrdne r2, r3, [r0]; moveq r3, r1", 3},
      {"vadd.f32 s0, s1, s2; vmul.f32 s3, s1, s2; vcmp.f32 s1, s2; vmrs APSR_nzcv, fpscr", 4},
      {"vadd.f32 s0, s1, s2; vmul.f32 s3, s0, s2", 3},
      {"vcvt.f32.s32 s0, s1; vstr s0, [r0]", 1 + 1 + 2},
      {"vfma.f32 s0, s1, s2; vmla.f32 s0, s1, s2", 6},
      {"vmul.f32 s1, s1, s2; vfma.f32 s0, s1, s2", 5},
      {"vdiv.f32 s0, s1, s2; vadd.f32 s3, s1, s2", 15},
      {"vsqrt.f32 s0, s1; adds r1, #1; adds r2, #1; vadd.f32 s3, s1, s2", 15},
      {"vdiv.f32 s0, s1, s2", 1},
      {"vldr s0, [r0]; vldr d1, [r0]", 5},
      {"vldmia r0!, {s0-s7}; vpush {d8, d9}; vpop {d8, d9}", 9 + 5 + 5},
      {"vmov.f32 s0, #1.0; vmov.f32 s1, s2", 2},
      {"vmov s0, r1; vmov r2, r3, s2, s3", 4}};
  Words sequences;
  for (const auto& [sequence, cycles] : cases) sequences.push_back(sequence);
  assemble(sequences);
  for (std::size_t i = 0; i < cases.size(); ++i) EXPECT_EQ(cycles_of(i), cases[i].second) << cases[i].first;
}

TEST_F(Timing, TheFlashWaitsForEachWordThatItsCacheLacks) {
  // Nine words of code, run 8 times; and two reads of one word of data.
  assemble({"1: .rept 32; nop; .endr; subs r1, #1; bne 1b",
            "ldr r2, 1f; ldr r3, 2f; bx lr; .balign 8; 1: .word 0; 2: .word 0"});
  const Index unhindered = cycles_of(0);
  EXPECT_EQ(cycles_of(0, {.flash_wait_states = 4, .instruction_cache_bytes = 72}) - unhindered, 4 * 9);
  EXPECT_EQ(cycles_of(0, {.flash_wait_states = 4, .instruction_cache_bytes = 64}) - unhindered, 4 * 9 * 8);
  EXPECT_EQ(cycles_of(1, {.flash_wait_states = 4}) - cycles_of(1), 4 + 4);
}

TEST_F(Timing, AFaultOrAnEndlessLoopStopsWithAMessage) {
  assemble({"1: b 1b", "ldr r3, [r2]", "udf #0", "1: push {r4}; b 1b", "movs r3, #1; bx r3"});
  const auto throws = [](const char* words) { return ::testing::ThrowsMessage<Error>(HasSubstr(words)); };
  EXPECT_THAT([&] { return cycles_of(0); }, throws("did not return within 100000 cycles, at 0x08000000 in f0"));
  for (const int sequence : {1, 2, 3, 4})
    EXPECT_THAT([&] { return cycles_of(sequence); }, throws("the firmware faulted")) << sequence;
}

}  // namespace
}  // namespace tessera::test
