#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "app/campaign/commands.hpp"
#include "app/campaign/open_campaign.hpp"
#include "app/campaign/queued_jobs.hpp"
#include "app/campaign/standing.hpp"
#include "slurm/scheduler.hpp"

namespace tessera {
namespace {

ExitCode cancel_jobs(const Invocation& invocation, Team& /*team*/) {
  // The jobs may be waiting for their inputs, or be cancelled because of a mistake in the file.
  const auto store = campaign::open_store(io::locate_campaign(invocation.inputs.front()));
  auto all = queued_jobs(store.output);
  // A later submission may be waiting for an earlier one to end.
  std::ranges::reverse(all);
  std::vector<std::string> cancelled;
  for (const auto& queued : all) {
    const auto jobs = queued.numbers();
    if (const auto failure = slurm::cancel(jobs, queued.submission.cluster)) {
      throw SystemError(fmt::format("cannot cancel jobs {}: {}", fmt::join(jobs, ", "), *failure));
    }
    cancelled.insert(cancelled.begin(), jobs.begin(), jobs.end());
  }
  print_report(invocation.parameters, {{"cancelled", cancelled}},
               cancelled.empty() ? "No job of this campaign is queued\n"
                                 : fmt::format("Cancelled jobs {}. Finished tasks are kept; submit again to go on\n",
                                               fmt::join(cancelled, ", ")));
  return ExitCode::done;
}

}  // namespace

Command cancel_command() {
  return campaign_command("cancel", "Cancel a campaign's Slurm jobs, and keep its finished tasks", {},
                          on_first_rank(cancel_jobs));
}

}  // namespace tessera
