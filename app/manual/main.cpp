#include <cstdio>

#include "app/manual/manual.hpp"

int main(int argc, char** argv) {
  using namespace tessera;
  if (argc != 2) {
    std::fputs("usage: tessera-manual FOLDER\n", stderr);
    return static_cast<int>(ExitCode::bad_input);
  }
  for (const auto& [name, text] : manual::generated_files()) {
    WholeFile file(Path(argv[1]) / name, unique_owner());
    file.append(text);
    file.publish();
  }
}
