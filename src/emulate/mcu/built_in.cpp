#include "base/embed.hpp"
#include "base/error.hpp"
#include "emulate/mcu/program.hpp"

#ifdef TESSERA_FIRMWARE_FOLDER
TESSERA_EMBED(plain_firmware, TESSERA_FIRMWARE_FOLDER "/plain.elf")
TESSERA_EMBED(tuned_firmware, TESSERA_FIRMWARE_FOLDER "/tuned.elf")
#endif

namespace tessera::mcu {

Program built_in([[maybe_unused]] Firmware firmware) {
#ifdef TESSERA_FIRMWARE_FOLDER
  Program program(firmware == Firmware::plain ? plain_firmware() : tuned_firmware());
  program.is_tuned = firmware == Firmware::tuned;
  return program;
#else
  throw InputError(
      "this build has no microcontroller; install gcc-arm-none-eabi, libunicorn-dev and libcapstone-dev, and build "
      "again");
#endif
}

}  // namespace tessera::mcu
