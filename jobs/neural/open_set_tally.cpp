#include "jobs/neural/open_set_tally.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "jobs/summary_fields.hpp"
#include "team/gather.hpp"

namespace tessera {

void OpenSetTally::add(const nn::Verdict& verdict, std::span<const nn::Measures> thresholds, Index truth) {
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const auto score = static_cast<nn::Score>(i);
    entries_[i].push_back(
        {truth, verdict.predicted(score), verdict.known_score(score), verdict.is_known(score, thresholds)});
  }
}

Json OpenSetTally::record(engine::Result& file, Team& team, Index classes, const std::string& chosen) const {
  Json fields;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    std::vector<double> known;
    std::vector<double> unknown;
    std::vector<Index> confusion((classes + 1) * (classes + 1));
    double right = 0;
    double kept = 0;
    double rejected = 0;
    for (const auto& entry : gather_values(team, entries_[i])) {
      (entry.truth < 0 ? unknown : known).push_back(entry.known_score);
      right += entry.predicted == entry.truth ? 1 : 0;
      kept += entry.truth >= 0 && entry.is_kept ? 1 : 0;
      rejected += entry.truth < 0 && !entry.is_kept ? 1 : 0;
      ++confusion[(entry.truth < 0 ? classes : entry.truth) * (classes + 1) +
                  (entry.is_kept ? entry.predicted : classes)];
    }
    const Json figures = {{"accuracy", right / static_cast<double>(known.size())},
                          {"auroc", nn::area_under_roc(known, unknown)},
                          {"known_kept", kept / static_cast<double>(known.size())},
                          {"unknown_rejected", rejected / static_cast<double>(unknown.size())}};
    fields["scores"][nn::score_names[i]] = figures;
    if (chosen != nn::score_names[i]) continue;
    fields.update(figures);
    fields.update({{"known_images", known.size()}, {"unknown_images", unknown.size()}});
    file.add({"confusion",
              {file.add_counting_dimension("true_class", classes + 1, "index into /classes; the last is unknown"),
               file.add_counting_dimension("given_class", classes + 1, "index into /classes; the last is rejected")},
              "images"},
             confusion);
  }
  return fields;
}

std::string describe_open_set(const Json& summary) {
  auto text =
      fmt::format("On {} known and {} unknown images:\n  score     accuracy     AUROC  known kept  unknown rejected\n",
                  summary.at("known_images").get<Index>(), summary.at("unknown_images").get<Index>());
  for (const auto& [name, figures] : summary.at("scores").items()) {
    const auto number = [&figures = figures](const char* key) { return figure_of(figures, key); };
    text += fmt::format("  {:<9}{:>9.3f}{:>10.3f}{:>12.3f}{:>18.3f}\n", name, number("accuracy"), number("auroc"),
                        number("known_kept"), number("unknown_rejected"));
  }
  return text;
}

std::vector<std::string> calibration_warnings(const nn::Classifier& classifier, double keep) {
  const auto count = static_cast<double>(classifier.held_out.size());
  if (count / (count + 1) >= keep - 1e-9) return {};
  return {
      fmt::format("with only {} held-out images, the thresholds keep about {:.0f}% of the known images, not {:g}%; "
                  "train on more images, or with a larger --validation",
                  count, 100 * count / (count + 1), 100 * keep)};
}

}  // namespace tessera
