#include "app/campaign/open_campaign.hpp"

#include <fmt/format.h>

#include "app/campaign/slurm_settings.hpp"
#include "base/text.hpp"
#include "campaign/claims.hpp"
#include "campaign/glob.hpp"
#include "io/campaign/result_label.hpp"
#include "jobs/jobs.hpp"
#include "slurm/scheduler.hpp"
#include "team/team.hpp"

namespace tessera {
namespace {

io::CampaignFile read_on_team(const Path& path, Team& team, bool inputs_come_later) {
  // One rank walks the archive: that spares the file server, and all ranks then count the inputs alike.
  const auto glob = [&](const Path& folder, const std::string& pattern, const Path& output) {
    std::string joined;
    if (team.is_first()) {
      for (const auto& match : campaign::glob(folder, pattern, output)) joined.append(match).push_back('\0');
    }
    team.broadcast_resized(joined);
    const auto matches = split(joined, '\0');
    return std::vector<std::string>(matches.begin(), matches.end() - 1);
  };
  return io::read_campaign(path, {all_jobs(), glob, inputs_come_later});
}

}  // namespace

OpenCampaign::OpenCampaign(const Invocation& invocation, Team& team, bool inputs_come_later)
    : file(read_on_team(invocation.inputs.front(), team, inputs_come_later)), liveness(store, slurm::has_stopped) {
  if (!team.is_first()) return;
  check_slurm_table(file);
  campaign::open_store(campaign);
  for (const auto& warning : campaign.warnings) {
    if (!invocation.parameters.get<bool>("quiet")) fmt::print(stderr, "tessera: warning: {}\n", warning);
  }
  entries = campaign::expand(campaign);
}

campaign::Survey OpenCampaign::survey() const { return {campaign, entries, liveness, io::read_result_label}; }

const campaign::Presence& OpenCampaign::enter() {
  if (!presence_) {
    campaign::check_writable(campaign);
    campaign::create_store(campaign, presence_.emplace(store).id().owner);
  }
  campaign::clear_after_the_dead(store, liveness);
  return *presence_;
}

Command campaign_command(const std::string& name, const std::string& help, std::vector<Parameter> own,
                         std::function<ExitCode(const Invocation&, Team&)> run) {
  own.push_back({.name = "json", .kind = Parameter::Kind::flag, .help = "Print one JSON object"});
  own.push_back({.name = "quiet", .kind = Parameter::Kind::flag, .help = "Print nothing but errors"});
  return {.name = name, .help = help, .input_names = {"CAMPAIGN"}, .parameters = std::move(own), .run = std::move(run)};
}

std::function<ExitCode(const Invocation&, Team&)> on_first_rank(ExitCode (*run)(const Invocation&, Team&)) {
  return [run](const Invocation& invocation, Team& world) {
    Team alone(world.placement());
    return world.is_first() ? run(invocation, alone) : ExitCode::done;
  };
}

Parameter retry_failed_flag() {
  return {.name = "retry_failed", .kind = Parameter::Kind::flag, .help = "Also run the tasks that failed before"};
}

}  // namespace tessera
