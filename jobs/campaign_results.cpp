#include "jobs/campaign_results.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "campaign/glob.hpp"
#include "campaign/survey.hpp"
#include "io/campaign/campaign_file.hpp"
#include "io/tables/delimited.hpp"
#include "jobs/jobs.hpp"

namespace tessera {
namespace {

using campaign::CurrentResults;

std::optional<CurrentResults> results_of_campaign(const Path& file, const Path& folder) {
  // A campaign may list its own output among its inputs.
  thread_local std::vector<Path> being_read;
  if (std::ranges::count(being_read, file) > 0) return std::nullopt;
  struct Reading {
    ~Reading() { being_read.pop_back(); }
  };
  being_read.push_back(file);
  const Reading reading;
  try {
    const auto read = io::read_campaign(file, {all_jobs(), campaign::glob}).campaign;
    if (std::error_code ignored; !equivalent(read.output, folder, ignored)) return std::nullopt;
    const auto entries = campaign::expand(read);
    const campaign::Liveness liveness(campaign::Store(folder), [](const std::string& /*job*/) { return false; });
    return current_results(campaign::Survey(read, entries, liveness, io::read_result_label));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

CurrentResults results_in_summary(const Path& folder) {
  const auto path = folder / "summary.csv";
  if (!is_file(path)) {
    throw InputError(
        fmt::format("{}: holds a campaign's results, but neither its campaign file nor a summary.csv tells which are "
                    "current; run tessera summarize, or name the results by a pattern",
                    folder.native()));
  }
  const auto text = read_text(path, 4096 * mebibyte);
  const auto rows = with_prefix(path, [&] { return io::parse_delimited(text, ','); });
  const auto column = [&](const char* name) -> std::size_t {
    if (rows.empty() || std::ranges::count(rows.front().cells, name) == 0)
      throw InputError(fmt::format("{}: has no column '{}'", path.native(), name));
    return std::ranges::find(rows.front().cells, name) - rows.front().cells.begin();
  };
  const auto status = column("status");
  const auto result = column("result");
  CurrentResults results;
  for (const auto& [line, cells] : std::span(rows).subspan(1)) {
    const auto state = status < cells.size() ? cells[status] : "";
    if (state == "done" && result < cells.size()) {
      results.files.emplace_back(cells[result]);
    } else {
      ++(state == "failed" ? results.failed : results.unfinished);
    }
  }
  return results;
}

}  // namespace

std::optional<CurrentResults> campaign_results_in(const Path& folder) {
  const auto file = campaign::campaign_file_of(folder);
  if (!file) return std::nullopt;
  auto results = results_of_campaign(*file, folder);
  if (!results) results = results_in_summary(folder);
  for (auto& result : results->files) result = folder / result.parent_path().filename() / result.filename();
  std::ranges::sort(results->files, [](const Path& one, const Path& other) {
    return std::ranges::lexicographical_compare(one, other, in_natural_order, &Path::native, &Path::native);
  });
  return results;
}

}  // namespace tessera
