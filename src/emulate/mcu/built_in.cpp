#include "base/error.hpp"
#include "emulate/mcu/program.hpp"

#ifdef TESSERA_FIRMWARE_FOLDER
#define TESSERA_EMBED(name)                                                                    \
  asm(".pushsection .rodata\ntessera_" #name ":\n.incbin \"" TESSERA_FIRMWARE_FOLDER "/" #name \
      ".elf\"\n"                                                                               \
      "tessera_" #name "_end:\n.popsection");                                                  \
  extern "C" const char tessera_##name[], tessera_##name##_end[]

TESSERA_EMBED(plain);
TESSERA_EMBED(tuned);
#endif

namespace tessera::mcu {

Program built_in([[maybe_unused]] Firmware firmware) {
#ifdef TESSERA_FIRMWARE_FOLDER
  if (firmware == Firmware::plain) return Program({tessera_plain, tessera_plain_end});
  return Program({tessera_tuned, tessera_tuned_end});
#else
  throw InputError(
      "this build has no microcontroller; install gcc-arm-none-eabi, libunicorn-dev and libcapstone-dev, and build "
      "again");
#endif
}

}  // namespace tessera::mcu
