#include <filesystem>

namespace tessera::test {

// Alone in its file, so that a compiler cache serves the rest to any checkout.
std::filesystem::path source_folder() { return TESSERA_SOURCE_DIR; }

}  // namespace tessera::test
