// libFuzzer's side of the targets; tests/fuzz/run drives it.
#include <algorithm>
#include <cstdint>

#include "base/error.hpp"
#include "team/node.hpp"
#include "tests/fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t count) {
  using namespace tessera;
  static const auto target = std::ranges::find(fuzz::targets(), environment("FUZZ_TARGET"), &fuzz::Target::name);
  static const Path folder = environment("FUZZ_FOLDER");
  require(target != fuzz::targets().end() && folder.is_absolute(), "FUZZ_TARGET or FUZZ_FOLDER is amiss");
  try {
    target->read({bytes, bytes + count}, folder);
  } catch (const InputError&) {
    // A refusal is a right answer.
  }
  return 0;
}
