#include "io/campaign/result_label.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "io/hdf5/reader.hpp"

namespace tessera::io {

std::optional<campaign::ResultLabel> read_result_label(const Path& path) {
  try {
    const Hdf5Reader reader(path);
    const auto identity = reader.text_attribute("/", "task_identity");
    const auto summary = reader.text_attribute("/", "summary");
    if (identity.empty() || summary.empty()) return std::nullopt;
    const auto first_of = [&](const char* name) {
      const auto texts = reader.text_attribute("/", name);
      return texts.empty() ? std::string() : texts.front();
    };
    const auto parameters = Json::parse(first_of("parameters"), nullptr, false);
    const auto bytes = [&](const char* name) {
      return parameters.contains(name) && parameters[name].is_number_integer() ? parameters[name].get<Index>() : 0;
    };
    return campaign::ResultLabel{identity.front(), summary.front(), first_of("tessera_version"), bytes("memory"),
                                 bytes("gpu_memory")};
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace tessera::io
