#pragma once

#include <string_view>

/// Builds a file into the program, and defines `name()`, which gives its bytes. For use outside any namespace.
#define TESSERA_EMBED(name, path)                                                                             \
  asm(".pushsection .rodata\ntessera_" #name ":\n.incbin \"" path "\"\ntessera_" #name "_end:\n.popsection"); \
  extern "C" const char tessera_##name[], tessera_##name##_end[];                                             \
  static std::string_view name() { return {tessera_##name, tessera_##name##_end}; }
