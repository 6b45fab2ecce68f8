#include <fmt/core.h>

#include <algorithm>

#include "app/campaign/open_campaign.hpp"
#include "app/campaign/standing.hpp"

namespace tessera {
namespace {

/// The tasks that have `wanted` among their inputs, or else among the files that they read.
std::vector<campaign::Entry> tasks_on(const OpenCampaign& open, const Path& wanted) {
  const auto normal = (absolute(wanted) / "").lexically_normal();
  const auto is_wanted = [&](const Path& path) {
    std::error_code ignored;
    return (path / "").lexically_normal() == normal || equivalent(path, wanted, ignored);
  };
  std::vector<campaign::Entry> found;
  for (const auto& entry : open.entries) {
    if (std::ranges::any_of(inputs_of(open.campaign, entry), is_wanted)) found.push_back(entry);
  }
  if (!found.empty() || !stamp_of(wanted).exists()) return found;
  for (const auto& entry : open.entries) {
    if (entry.is_readable &&
        std::ranges::any_of(open.campaign.job->files_read(task_of(open.campaign, entry, "")), is_wanted)) {
      found.push_back(entry);
    }
  }
  return found;
}

}  // namespace

Findings find_results(const Call& call, const NoOptions& /*options*/) {
  OpenCampaign open(call);
  const auto& wanted = call.inputs.back();
  // As the shell would take it, or else as the campaign file does.
  auto found = tasks_on(open, wanted);
  if (found.empty() && !stamp_of(wanted).exists()) found = tasks_on(open, open.campaign.folder / wanted);
  if (found.empty())
    throw InputError(fmt::format("{}: no task of {} reads it", wanted.native(), open.campaign.file.native()));
  open.entries = std::move(found);

  const auto survey = open.survey();
  auto tasks = Json::array();
  std::string text;
  for (std::size_t task = 0; task < open.entries.size(); ++task) {
    const auto& entry = open.entries[task];
    const auto state = survey[task].state;
    const auto status = campaign::state_names[static_cast<int>(state)];
    auto& fields = tasks.emplace_back(task_fields(open.campaign, entry));
    fields["status"] = status;
    if (state == campaign::State::done) {
      text += result_of(open.campaign, entry).native() + "\n";
      continue;
    }
    fields["result"] = nullptr;
    if (state == campaign::State::failed) {
      fields["error"] = survey.cause(task);
    } else {
      call.complain(fmt::format("{} is still {}", printable_label(open.campaign, entry), status));
    }
  }
  return {{{"tasks", tasks}}, text, exit_code_of(survey), "", failure_text(survey)};
}

}  // namespace tessera
