#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "app/report/sections.hpp"
#include "base/text.hpp"
#include "campaign/select.hpp"

namespace tessera::report {

std::string in_words(const std::string& name) {
  auto words = Path(name).filename().string();
  std::ranges::replace_if(
      words, [](char letter) { return letter == '_' || letter == '.'; }, ' ');
  std::string text;
  for (const auto word : split(words, ' ')) {
    constexpr std::array abbreviations = {"AP", "AUC", "AUROC", "dB", "DMA", "Mde", "RMS", "RMSE", "SNR"};
    const auto known = std::ranges::find(abbreviations, word, lower_case);
    text.append(text.empty() ? "" : " ").append(known == abbreviations.end() ? word : *known);
  }
  return text;
}

std::string axis_title(const Dataset& dataset) {
  const auto title = in_words(dataset.name);
  const bool has_units =
      !dataset.units.empty() && dataset.units != "1" && dataset.units != title && dataset.units + "s" != title;
  return has_units ? fmt::format("{} ({})", title, dataset.units) : title;
}

std::string capitalised(std::string text) {
  if (!text.empty()) text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
  return text;
}

std::vector<io::Fact> key_figures(const Job& job, const Json& summary, std::size_t max_count) {
  std::vector<io::Fact> facts;
  for (const auto& name : job.figures) {
    const auto value = campaign::figure_in(summary, name);
    if (value && facts.size() < max_count && !name.starts_with("seconds."))
      facts.push_back({in_words(name), io::shown_number(*value)});
  }
  return facts;
}

std::vector<Cover> cover_in(const Json& summary) {
  std::vector<Cover> cover;
  const auto stored = summary.value("cover", Json::object());
  for (const auto& [name, figures] : stored.items())
    cover.push_back({name, std::ssize(cover), campaign::figure_in(figures, "mean").value_or(0),
                     campaign::figure_in(figures, "area_m2")});
  std::ranges::stable_sort(cover, std::greater{}, &Cover::mean);
  return cover;
}

}  // namespace tessera::report
