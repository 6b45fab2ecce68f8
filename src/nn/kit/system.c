/* For the C library or, with none, for Linux on 32-bit Arm, as qemu-arm emulates it. */
#include "system.h"

#if __STDC_HOSTED__
#include <stdio.h>

void print(const char* text) { fputs(text, stdout); }

#else
enum { linux_exit = 1, linux_write = 4 };

int main(void);

/* Takes the call's number last, since its arguments are then in their registers already. */
long linux_call(long first, long second, long third, long number);
__asm__(
    ".text\n"
    ".global linux_call\n"
    ".type linux_call, %function\n"
    "linux_call: push {r7, lr}\n"
    "mov r7, r3\n"
    "svc 0\n"
    "pop {r7, pc}\n");

void print(const char* text) {
  for (; *text != 0; ++text) linux_call(1, (long)text, 1, linux_write);
}

void _start(void) { linux_call(main(), 0, 0, linux_exit); }
#endif
