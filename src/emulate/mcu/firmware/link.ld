/* The emulator calls the functions itself and hands them all their memory, so there is code and nothing else. */
SECTIONS {
  .text 0x08000000 : { *(.text*) *(.rodata*) }
  .data : { *(.data*) *(.bss*) }
  ASSERT(SIZEOF(.data) == 0, "the firmware must keep its variables in the work area")
}
