// Debian's static LIBLINEAR was compiled for a program, and so expects stdout and stderr within the same binary. The
// linker's --wrap gives it these. The shared LIBLINEAR would use another BLAS, and train other weights than the
// program.

#include <cstdio>

namespace tessera::python {

extern std::FILE* real_stdout asm("__real_stdout");
extern std::FILE* real_stderr asm("__real_stderr");
std::FILE* wrapped_stdout asm("__wrap_stdout") = real_stdout;
std::FILE* wrapped_stderr asm("__wrap_stderr") = real_stderr;

}  // namespace tessera::python
