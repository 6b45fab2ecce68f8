#include "base/module.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include "base/error.hpp"
#include "base/process.hpp"

namespace tessera {
namespace {

constexpr std::string_view prefix = "tessera-";

/// That of the program or the library that holds this code.
Path module_folder() {
  Dl_info info{};
  link_map* object = nullptr;
  ::dladdr1(prefix.data(), &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  // The program itself has no name here.
  return std::filesystem::weakly_canonical(*object->l_name == 0 ? this_program() : Path(object->l_name)).parent_path();
}

Path module_file(const std::string& name) { return module_folder() / fmt::format("{}{}.so", prefix, name); }

void* load(const std::string& name) { return ::dlopen(module_file(name).c_str(), RTLD_LAZY | RTLD_LOCAL); }

}  // namespace

void* module_symbol(const std::string& name, const char* symbol, const std::string& needs) {
  if (!exists(module_file(name))) {
    throw InputError(
        fmt::format("this build has no {0} module; install its wheel, tessera-imaging-{0}, or package; "
                    "or install {1}, and build again",
                    name, needs));
  }
  void* const library = load(name);
  void* const entry = library == nullptr ? nullptr : ::dlsym(library, symbol);
  if (entry != nullptr) return entry;
  const auto failure = fmt::format("the {} module does not load ({})", name, ::dlerror());
  if (failure.find(std::generic_category().message(EMFILE)) != std::string::npos) throw SystemError(failure);
  throw InputError(fmt::format("{}; install {}, and build again", failure, needs));
}

std::map<std::string, std::string> try_modules() {
  std::map<std::string, std::string> errors;
  for (const Path file : names_in(module_folder())) {
    if (!file.native().starts_with(prefix) || file.extension() != ".so") continue;
    const auto name = file.stem().native().substr(prefix.size());
    errors[name] = load(name) == nullptr ? ::dlerror() : "";
  }
  return errors;
}

}  // namespace tessera
