#include "slurm/options.hpp"

#include <utility>

#include "base/text.hpp"
#include "team/node.hpp"

namespace tessera::slurm {
namespace {

/// sbatch heeds quotation marks, backslashes and comments, and expands nothing.
void append_words(std::string_view line, std::vector<std::string>& words) {
  std::string word;
  char quote = 0;
  for (std::size_t i = 0; i < line.size() && (quote != 0 || line[i] != '#'); ++i) {
    const char letter = line[i];
    if (letter == '\\' && i + 1 < line.size()) {
      word += line[++i];
    } else if (quote != 0 ? letter == quote : letter == '"' || letter == '\'') {
      quote = quote != 0 ? '\0' : letter;
    } else if (quote != 0 || (letter != ' ' && letter != '\t')) {
      word += letter;
    } else if (!word.empty()) {
      words.push_back(std::exchange(word, ""));
    }
  }
  if (!word.empty()) words.push_back(word);
}

}  // namespace

std::vector<std::string> directives_in(std::string_view script) {
  constexpr std::string_view start = "#SBATCH ";
  std::vector<std::string> words;
  for (const auto line : split_lines(script)) {
    if (!line.starts_with('#')) break;
    if (line.starts_with(start)) append_words(line.substr(start.size()), words);
  }
  return words;
}

std::vector<std::string> clusters_asked(const Settings& settings) {
  auto list = environment("SBATCH_CLUSTERS");
  if (list.empty()) list = environment("SLURM_CLUSTERS");
  std::vector<std::string> words;
  for (const auto& option : settings.options) append_words(option, words);
  for (std::size_t i = 0; i < words.size(); ++i) {
    for (const std::string name : {"--clusters", "--cluster", "-M"}) {
      const auto joined = name == "-M" ? name : name + "=";
      if (words[i] == name && i + 1 < words.size()) list = words[i + 1];
      if (words[i] != name && words[i].starts_with(joined)) list = words[i].substr(joined.size());
    }
  }
  const auto names = split(list, ',');
  return {names.begin(), names.end()};
}

}  // namespace tessera::slurm
