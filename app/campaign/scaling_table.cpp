#include <fmt/core.h>

#include "app/campaign/summary.hpp"
#include "campaign/scaling.hpp"
#include "io/tables/csv_writer.hpp"

namespace tessera {
namespace {

using campaign::ScalingRow;

Json fields_of(const campaign::Study& study, const std::string& series, const ScalingRow& row) {
  const auto if_measured = [&](const auto& value) { return row.is_projection ? Json() : Json(value); };
  const auto if_given = [](Index count) { return count > 0 ? Json(count) : Json(); };
  Json fields = {{"kind", row.is_projection ? "projection" : "measured"},
                 {"series", series},
                 {"mode", study.weak ? "weak" : "strong"},
                 {"size", row.point.size},
                 {"unit", study.unit},
                 {"ranks", if_given(row.point.ranks)},
                 {"threads", if_given(row.point.threads)},
                 {"gpus", if_given(row.point.gpus)},
                 {"nodes", if_given(row.point.nodes)},
                 {"reduce", if_measured(row.reduce)},
                 {"repeats", if_given(row.repeats)},
                 {"seconds", row.seconds},
                 {"fastest_seconds", if_measured(row.fastest_seconds)},
                 {"slowest_seconds", if_measured(row.slowest_seconds)},
                 {"speedup", row.speedup},
                 {"efficiency", row.efficiency}};
  for (std::size_t i = 0; i < activity_names.size(); ++i) {
    fields[fmt::format("{}_seconds", activity_names[i])] = row.busy_seconds[i];
  }
  fields.update({{"shared_cores", if_measured(row.shared_cores)},
                 {"shared_gpu", if_measured(row.shared_gpu)},
                 {"device", row.device}});
  return fields;
}

std::string line_of(const ScalingRow& row) {
  const auto shape = row.is_projection ? "" : fmt::format("{} x {}", row.point.ranks, row.point.threads);
  auto line = fmt::format("{:>6} {:>15} {:>9.4f} {:>9.2f} {:>10.0f}%", row.point.size, shape, row.seconds, row.speedup,
                          100 * row.efficiency);
  for (const double seconds : row.busy_seconds) line += fmt::format(" {:>9.4f}", seconds);
  if (row.is_projection) return line + "  projection\n";
  return line + (row.shared_cores ? "  shared cores" : "") + (row.shared_gpu ? "  shared a GPU" : "") + "\n";
}

std::string heading_of(const campaign::Study& study, const std::string& series) {
  auto text = fmt::format("{} scaling of {}\n{:>6} {:>15} {:>9} {:>9} {:>11}", study.weak ? "Weak" : "Strong", series,
                          study.unit, "ranks x threads", "seconds", "speed-up", "efficiency");
  for (const auto activity : activity_names) text += fmt::format(" {:>9}", activity);
  return text + "\n";
}

std::string name_of(const campaign::Campaign& campaign, const campaign::Entry& first) {
  const auto& inputs = campaign.sources[first.source].inputs;
  const auto& reduce = campaign.study->points[first.point].reduce;
  auto name = inputs.empty() ? campaign.job->name : inputs.front();
  if (!campaign.sweep[first.setting].empty()) name += ", " + campaign::to_text(campaign.sweep[first.setting]);
  return reduce.empty() ? name : name + ", reduce = " + reduce;
}

std::string assumptions_of(const campaign::Study& study) {
  if (!study.file_system_bytes_per_second || !study.network_bytes_per_second) {
    return "For a projection, state file_system_gb_per_second and network_gb_per_second under [scaling].\n";
  }
  return fmt::format(
      "A projection is not a measurement. It assumes a file system of {} GB/s and a network of {} GB/s.\n",
      *study.file_system_bytes_per_second / 1e9, *study.network_bytes_per_second / 1e9);
}

}  // namespace

void write_scaling(const campaign::Survey& survey, const std::string& owner, Findings& findings) {
  const auto& campaign = survey.campaign();
  const auto& study = *campaign.study;
  const auto path = campaign.output / "scaling.csv";
  io::CsvWriter writer(path, owner);
  std::vector<std::string> cells;
  const auto columns = fields_of(study, "", {});
  for (const auto& [heading, value] : columns.items()) cells.push_back(heading);
  writer.add_row(cells);

  auto& rows = findings.fields["scaling"] = Json::array();
  for (const auto& series : campaign::measure_scaling(survey)) {
    const auto name = name_of(campaign, series.first);
    findings.text += heading_of(study, name);
    for (const auto& row : series.rows) {
      findings.text += line_of(row);
      rows.push_back(fields_of(study, name, row));
      std::ranges::transform(rows.back(), cells.begin(), cell_of);
      writer.add_row(cells);
    }
  }
  if (is_latest(survey)) writer.publish();
  findings.text += assumptions_of(study) + fmt::format("Scaling: {}\n", path.native());
}

}  // namespace tessera
