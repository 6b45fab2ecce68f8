# make                         builds for this machine
# make TARGET=cortex-m4        or cortex-a7: cross-compiles, with no C library
# make test [TARGET=...]       also checks the test vector, under qemu-arm for an Arm target
# make DEFINES=-DNAME=VALUE    overrides a macro of model.h; give -B too, to build anew
#
# For a board, add all SOURCES but main.c and system.c to its project.
SOURCES = @SOURCES@
TARGET ?= host
CFLAGS ?= -O2 -Wall -Wextra

ifeq ($(TARGET),cortex-m4)
  MACHINE = -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16
else ifeq ($(TARGET),cortex-a7)
  MACHINE = -mcpu=cortex-a7 -mfloat-abi=hard -mfpu=neon-vfpv4
else ifneq ($(TARGET),host)
  $(error TARGET must be host, cortex-m4 or cortex-a7)
endif

ifneq ($(TARGET),host)
  CC = arm-none-eabi-gcc
  MACHINE += -ffreestanding -nostdlib
  RUN = qemu-arm
endif

# On a Cortex-M4 a fused multiply-add is slower than its two halves. Without errno, a square root needs no library.
main-$(TARGET): $(SOURCES) $(wildcard *.h)
	$(CC) -std=c11 -ffp-contract=off -fno-math-errno $(MACHINE) $(CFLAGS) $(DEFINES) $(SOURCES) -o $@

test: main-$(TARGET)
	$(RUN) ./$<

clean:
	rm -f main-host main-cortex-m4 main-cortex-a7

.PHONY: test clean
