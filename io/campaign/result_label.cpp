#include "io/campaign/result_label.hpp"

#include "base/error.hpp"
#include "io/hdf5/reader.hpp"

namespace tessera::io {

std::optional<campaign::ResultLabel> read_result_label(const Path& path) {
  try {
    const Hdf5Reader reader(path);
    const auto identity = reader.text_attribute("/", "task_identity");
    const auto summary = reader.text_attribute("/", "summary");
    if (identity.empty() || summary.empty()) return std::nullopt;
    return campaign::ResultLabel{identity.front(), summary.front()};
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace tessera::io
