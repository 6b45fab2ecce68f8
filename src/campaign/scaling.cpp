#include "campaign/scaling.hpp"

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>

#include "campaign/select.hpp"

namespace tessera::campaign {
namespace {

double& busy(ScalingRow& row, Activity activity) { return row.busy_seconds[static_cast<int>(activity)]; }

ScalingRow row_of(const Point& point, const std::vector<Json>& summaries) {
  const auto sorted = [&](const std::string& figure) {
    std::vector<double> values;
    for (const auto& summary : summaries) values.push_back(figure_in(summary, figure).value_or(0));
    std::ranges::sort(values);
    return values;
  };
  const auto median = [&](const std::string& figure) {
    const auto values = sorted(figure);
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
  };
  const auto any = [&](const char* key) {
    return std::ranges::any_of(summaries, [&](const Json& summary) { return summary.value(key, false); });
  };
  ScalingRow row{.point = point,
                 .reduce = summaries.front().value("reduce", ""),
                 .repeats = std::ssize(summaries),
                 .seconds = median("seconds.total"),
                 .fastest_seconds = sorted("seconds.total").front(),
                 .slowest_seconds = sorted("seconds.total").back(),
                 .shared_cores = any("shared_cores"),
                 .shared_gpu = any("shared_gpu"),
                 .device = summaries.front().value("device", ""),
                 .serial_seconds = median("serial_seconds"),
                 .input_bytes = median("input_bytes"),
                 .output_bytes = median("output_bytes"),
                 .reduced_bytes = median("reduced_bytes")};
  row.point.threads = summaries.front().at("threads").get<Index>();
  for (std::size_t i = 0; i < activity_names.size(); ++i) {
    row.busy_seconds[i] = median("busy_seconds." + std::string(activity_names[i]));
  }
  return row;
}

void add_projections(const Study& study, std::vector<ScalingRow>& rows) {
  if (!study.file_system_bytes_per_second || !study.network_bytes_per_second) return;
  // A point that shared its hardware says nothing about the rate of a unit.
  const auto last = std::find_if(rows.rbegin(), rows.rend(),
                                 [](const ScalingRow& row) { return !row.shared_cores && !row.shared_gpu; });
  if (last == rows.rend()) return;
  const auto measured = *last;
  const auto next = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(measured.point.size) + 1));
  for (Index size = next; size <= largest_projected_size; size *= 2) rows.push_back(project(study, measured, size));
}

}  // namespace

ScalingRow project(const Study& study, const ScalingRow& measured, Index size) {
  const double growth = static_cast<double>(size) / static_cast<double>(measured.point.size);
  const double work = study.weak ? growth : 1;
  const double share = work / growth;
  const double file_system = *study.file_system_bytes_per_second;

  auto row = measured;
  row.is_projection = true;
  row.point = {.ranks = 0, .reduce = measured.point.reduce, .size = size};
  row.repeats = 0;
  const double serial = std::min(measured.serial_seconds, busy(row, Activity::compute));
  const double reading = work * measured.input_bytes / file_system;
  const double writing = work * measured.output_bytes / file_system;
  busy(row, Activity::read) = std::max(share * busy(row, Activity::read), reading);
  busy(row, Activity::write) = std::max(share * busy(row, Activity::write), writing);
  busy(row, Activity::transfer) *= share;
  busy(row, Activity::compute) = serial + share * (busy(row, Activity::compute) - serial);
  // A ring sends each byte twice, whatever its length.
  const double measured_reduce = busy(row, Activity::reduce);
  busy(row, Activity::reduce) = std::max(measured_reduce, 2 * measured.reduced_bytes / *study.network_bytes_per_second);

  const double divisible = std::max(0.0, measured.seconds - serial - measured_reduce);
  row.seconds = serial + busy(row, Activity::reduce) + std::max(share * divisible, reading + writing);
  return row;
}

std::vector<Series> measure_scaling(const Survey& survey) {
  const auto& study = *survey.campaign().study;
  struct Runs {
    Entry first;
    std::map<std::uint32_t, std::vector<Json>> by_point;
  };
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::string>, Runs> groups;
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    if (survey[task].state != State::done) continue;
    const auto& entry = survey.entries()[task];
    const auto source = study.grow == Study::by_inputs ? 0 : entry.source;
    auto& runs =
        groups.try_emplace({source, entry.setting, study.points[entry.point].reduce}, Runs{entry, {}}).first->second;
    runs.by_point[entry.point].push_back(survey.summary(task));
  }

  std::vector<Series> all;
  for (const auto& [key, runs] : groups) {
    auto& rows = all.emplace_back(Series{runs.first, {}}).rows;
    for (const auto& [point, summaries] : runs.by_point) rows.push_back(row_of(study.points[point], summaries));
    std::ranges::stable_sort(rows, {}, [](const ScalingRow& row) { return row.point.size; });
    add_projections(study, rows);
    const auto base = rows.front();
    for (auto& row : rows) {
      const double growth = static_cast<double>(row.point.size) / static_cast<double>(base.point.size);
      row.speedup = base.seconds / row.seconds * (study.weak ? growth : 1);
      row.efficiency = row.speedup / growth;
    }
  }
  return all;
}

}  // namespace tessera::campaign
