#include <fmt/core.h>

#include <algorithm>

#include "app/campaign/open_campaign.hpp"
#include "app/campaign/status_text.hpp"
#include "app/campaign/summary.hpp"
#include "base/text.hpp"
#include "base/wording.hpp"
#include "campaign/own_files.hpp"

// The commands on the files in a campaign's output: find and clean.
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

void delete_orphans(OpenCampaign& open, const std::vector<Path>& orphans) {
  if (!open.broken_links.empty()) {
    throw InputError(
        fmt::format("{}: is a link that leads nowhere, so the results of inputs below it would be deleted; mend or "
                    "remove the link first",
                    open.broken_links.begin()->native()));
  }
  // Before entering, which would make the folder this campaign's.
  if (!owns_output(open.campaign)) {
    throw InputError(
        fmt::format("{}: {} may hold another campaign's results, since this file was not the last to use it from here; "
                    "if they are this one's, run tessera summarize first",
                    open.campaign.output_place, open.campaign.output.native()));
  }
  const auto& owner = open.enter().id().owner;
  // A worker that read another version of the campaign file has other tasks.
  for (const auto& file : names_in(open.store.workers)) {
    const auto worker = campaign::WorkerId::parse(file);
    if (!worker || worker->owner == owner || open.liveness.is_dead(*worker)) continue;
    throw InputError(fmt::format("{}: process {} on {} is working there; delete once it has ended",
                                 open.campaign.output.native(), worker->process, worker->host));
  }
  for (const auto& path : orphans) remove(path);
  forget_other_tasks(open.campaign, open.entries);
  write_tables(open.survey(), owner);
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

Findings clean_campaign(const Call& call, const CleanOptions& options) {
  OpenCampaign open(call);
  const auto orphans = find_orphans(open.campaign, open.entries, io::read_result_label);
  Index bytes = 0;
  std::string text;
  for (const auto& path : orphans) {
    bytes += std::max<Index>(0, stamp_of(path).bytes);
    text += on_one_line(path) + "\n";
  }
  const bool deletes = options.deletes && !orphans.empty();
  if (deletes) delete_orphans(open, orphans);
  const auto amount =
      fmt::format("{} ({})", counted(std::ssize(orphans), "file"), format_bytes(static_cast<double>(bytes)));
  text += orphans.empty() ? "Every result belongs to a current task.\n"
          : deletes       ? fmt::format("Deleted {} that no current task owned.\n", amount)
                          : fmt::format("No current task owns {}, which --delete removes.\n", amount);
  return {{{"files", orphans}, {"bytes", bytes}, {"deleted", deletes}}, text};
}

}  // namespace tessera
