tessera_library(mcu SOURCES board.cpp built_in.cpp program.cpp PUBLIC tessera_nn_model)

if(TESSERA_WITH_MCU)
  find_program(TESSERA_ARM_GCC arm-none-eabi-gcc)
  pkg_check_modules(emulator IMPORTED_TARGET unicorn>=2 capstone)
  if(NOT TESSERA_ARM_GCC OR NOT emulator_FOUND)
    message(WARNING "arm-none-eabi-gcc, Unicorn 2 or Capstone was not found, so this build has no microcontroller")
  endif()
endif()
if(NOT TESSERA_WITH_MCU OR NOT TESSERA_ARM_GCC OR NOT emulator_FOUND)
  return()
endif()

# The plain firmware fuses multiplications and additions, as GCC does unasked.
set(plain_flags -ffp-contract=fast)
set(tuned_flags -ffp-contract=off)
foreach(name plain tuned)
  add_custom_command(OUTPUT ${name}.elf
    COMMAND ${TESSERA_ARM_GCC} -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -std=c11 -O2 ${${name}_flags}
            -Wall -Wextra -Wdouble-promotion -Werror -ffreestanding -nostdlib -Wl,--entry=falls_classify
            -T ${CMAKE_CURRENT_SOURCE_DIR}/firmware/link.ld ${CMAKE_CURRENT_SOURCE_DIR}/firmware/${name}.c -o ${name}.elf
    DEPENDS firmware/${name}.c firmware/exponential.h firmware/falls.h firmware/link.ld)
  set_property(SOURCE built_in.cpp APPEND PROPERTY OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${name}.elf)
endforeach()
set_property(SOURCE built_in.cpp PROPERTY COMPILE_DEFINITIONS TESSERA_FIRMWARE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")

tessera_module(mcu FOR tessera_mcu SOURCES instruction.cpp unicorn_core.cpp LIBRARIES PkgConfig::emulator)
