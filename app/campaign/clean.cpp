#include <fmt/core.h>

#include "app/campaign/open_campaign.hpp"
#include "app/campaign/standing.hpp"
#include "app/campaign/summary.hpp"
#include "base/text.hpp"
#include "campaign/orphans.hpp"

namespace tessera {
namespace {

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
  const auto amount = fmt::format("{} file(s), {},", orphans.size(), format_bytes(static_cast<double>(bytes)));
  text += orphans.empty() ? "Every result belongs to a current task.\n"
          : deletes       ? fmt::format("Deleted {} that no current task owned.\n", amount)
                          : fmt::format("{} belong to no current task; --delete removes them.\n", amount);
  return {{{"files", orphans}, {"bytes", bytes}, {"deleted", deletes}}, text};
}

}  // namespace tessera
