# Cross-compiles the firmware, which is built into the program, and makes the module that emulates it.
if(NOT TESSERA_WITH_MCU)
  return()
endif()
find_program(TESSERA_ARM_GCC arm-none-eabi-gcc)
pkg_check_modules(emulator IMPORTED_TARGET unicorn>=2 capstone)
if(NOT TESSERA_ARM_GCC OR NOT emulator_FOUND)
  message(WARNING "arm-none-eabi-gcc, Unicorn 2 or Capstone was not found, so this build has no microcontroller")
  return()
endif()

# The plain firmware fuses multiplications and additions, as GCC does unasked.
set(plain_flags -ffp-contract=fast)
set(tuned_flags -ffp-contract=off)
set(firmware ${CMAKE_CURRENT_LIST_DIR}/firmware)
foreach(name plain tuned)
  add_custom_command(OUTPUT ${name}.elf
    COMMAND ${TESSERA_ARM_GCC} -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -std=c11 -O2 ${${name}_flags}
            -Wall -Wextra -Wdouble-promotion -Werror -ffreestanding -nostdlib -Wl,--entry=falls_classify
            -T ${firmware}/link.ld ${firmware}/${name}.c -o ${name}.elf
    DEPENDS ${firmware}/${name}.c ${firmware}/exponential.h ${firmware}/falls.h ${firmware}/posture.h
            ${firmware}/link.ld)
  list(APPEND firmware_files ${CMAKE_CURRENT_BINARY_DIR}/${name}.elf)
endforeach()
set(firmware_definitions TESSERA_FIRMWARE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")

tessera_module(mcu FOR tessera_core FILES emulate/mcu/instruction.cpp emulate/mcu/unicorn_core.cpp LIBRARIES PkgConfig::emulator)
