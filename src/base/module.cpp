#include "base/module.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "base/error.hpp"
#include "base/process.hpp"

namespace tessera {

void* module_symbol(const std::string& name, const char* symbol, const std::string& needs) {
  const auto path = this_program().replace_filename("tessera-" + name + ".so");
  void* const library = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* const entry = library == nullptr ? nullptr : ::dlsym(library, symbol);
  if (entry != nullptr) return entry;
  throw InputError(
      fmt::format("the {} module does not load ({}); install {}, and build again", name, ::dlerror(), needs));
}

}  // namespace tessera
