#include "base/utf8.hpp"

#include <fmt/format.h>

#include <locale>

#include "base/error.hpp"
#include "base/json.hpp"

namespace tessera {

bool is_utf8(std::string_view text) {
  const auto& decoder = std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  const auto* first = reinterpret_cast<const char8_t*>(text.data());
  std::mbstate_t state{};
  return decoder.length(state, first, first + text.size(), text.size()) == std::ssize(text);
}

void require_utf8(std::string_view field, const Path& path, Index line) {
  if (is_utf8(field)) return;
  throw InputError(
      fmt::format("{}: line {}: {} is not UTF-8 text; save the file as UTF-8 (\"CSV UTF-8\" in a spreadsheet)",
                  path.string(), line, to_text(Json(field.substr(0, 80)))));
}

Index line_of(std::string_view field, std::string_view text) {
  Index line = 1;
  for (std::size_t at = 0; text.data() + at < field.data(); ++at) {
    line += text[at] == '\n' || (text[at] == '\r' && !text.substr(at + 1).starts_with('\n')) ? 1 : 0;
  }
  return line;
}

}  // namespace tessera
