#pragma once

#include <map>
#include <string>

namespace tessera {

/// A function of the module `tessera-NAME.so` beside the program. Modules hold the libraries that are slow to load or
/// may be absent. If it does not load, the error says to build with `needs`.
void* module_symbol(const std::string& name, const char* symbol, const std::string& needs);

/// Loads every module beside the program. Gives each one's name, and why it does not load, or "".
std::map<std::string, std::string> try_modules();

}  // namespace tessera

#define TESSERA_MODULE_FUNCTION(name, function, needs) \
  reinterpret_cast<decltype(&(function))>(::tessera::module_symbol(name, #function, needs))
