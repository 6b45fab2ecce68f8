#include "app/campaign/open_campaign.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "app/campaign/slurm_settings.hpp"
#include "base/text.hpp"
#include "campaign/claims.hpp"
#include "campaign/glob.hpp"
#include "campaign/own_files.hpp"
#include "campaign/shared_files.hpp"
#include "io/campaign/result_label.hpp"
#include "jobs/jobs.hpp"
#include "slurm/record.hpp"
#include "team/team.hpp"

namespace tessera {
namespace {

io::CampaignFile read_on_team(const Path& path, Team& team, bool inputs_come_later, std::set<Path>& broken_links) {
  // One rank walks the archive: that spares the file server, and all ranks then count the inputs alike.
  const auto glob = [&](const Path& folder, const std::string& pattern, const Path& output) {
    std::string joined;
    if (team.is_first()) {
      for (const auto& match : campaign::glob_and_note_links(folder, pattern, output, broken_links))
        joined.append(match).push_back('\0');
    }
    team.broadcast_resized(joined);
    const auto matches = split(joined, '\0');
    return std::vector<std::string>(matches.begin(), matches.end() - 1);
  };
  return io::read_campaign(path, {all_jobs(), glob, inputs_come_later});
}

}  // namespace

OpenCampaign::OpenCampaign(const Invocation& invocation, Team& team, bool inputs_come_later)
    : file_stamp(stamp_of(invocation.inputs.front())),
      file(read_on_team(invocation.inputs.front(), team, inputs_come_later, broken_links)),
      liveness(store, std::bind_front(slurm::worker_has_stopped, campaign.output),
               campaign.time_limits.heartbeat_seconds) {
  if (!team.is_first()) return;
  check_slurm_table(file);
  campaign::open_store(campaign);
  auto warnings = campaign.warnings;
  for (const auto& link : broken_links)
    warnings.push_back(
        fmt::format("{} is a link that leads nowhere, so any inputs below it are left out", link.native()));
  for (const auto& warning : warnings) {
    if (!invocation.parameters.get<bool>("quiet")) fmt::print(stderr, "tessera: warning: {}\n", warning);
  }
  const auto flags = invocation.parameters.to_json();
  options_ = {flags.value("adopt", false), flags.value("redo_outdated", false)};
  tables_stamp_ = campaign::fresh_stamp_of(store.tables_time);
  start_stamp_ = campaign::fresh_stamp_of(store.latest_start);
  entries = campaign::expand(campaign);
}

campaign::Survey OpenCampaign::survey() const { return {campaign, entries, liveness, io::read_result_label, options_}; }

const campaign::Presence& OpenCampaign::enter() {
  if (!presence_) {
    campaign::check_writable(campaign);
    campaign::check_room_for_tables(campaign);
    campaign::create_store(campaign, presence_.emplace(store, campaign.time_limits.heartbeat_seconds).id().owner);
    was_overtaken_ = campaign::fresh_stamp_of(store.latest_start) != start_stamp_;
    campaign::touch(store.latest_start);
    start_stamp_ = stamp_of(store.latest_start);
  }
  campaign::clear_after_the_dead(store, liveness);
  return *presence_;
}

campaign::Survey OpenCampaign::survey_and_record() {
  campaign::JournalWriter journal(store, enter().id().owner);
  auto taken = survey();
  taken.record_unjournaled(journal);
  return taken;
}

bool OpenCampaign::may_be_superseded() const {
  return was_overtaken_ || campaign::fresh_stamp_of(campaign.file) != file_stamp ||
         campaign::fresh_stamp_of(store.latest_start) != start_stamp_ ||
         campaign::fresh_stamp_of(store.tables_time) != tables_stamp_;
}

Command campaign_command(const std::string& name, const std::string& help, std::vector<Parameter> own,
                         std::function<ExitCode(const Invocation&, Team&)> run) {
  own.push_back({.name = "json", .kind = Parameter::Kind::flag, .help = "Print one JSON object"});
  own.push_back({.name = "quiet", .kind = Parameter::Kind::flag, .help = "Print nothing but errors"});
  return {.name = name, .help = help, .input_names = {"CAMPAIGN"}, .parameters = std::move(own), .run = std::move(run)};
}

std::function<ExitCode(const Invocation&, Team&)> on_first_rank(ExitCode (*run)(const Invocation&, Team&)) {
  return [run](const Invocation& invocation, Team& world) {
    auto alone = world.alone();
    return world.is_first() ? run(invocation, alone) : ExitCode::done;
  };
}

Parameter retry_failed_flag() {
  return {.name = "retry_failed", .kind = Parameter::Kind::flag, .help = "Also run the tasks that failed before"};
}

Parameter adopt_flag() {
  return {.name = "adopt",
          .kind = Parameter::Kind::flag,
          .help = "Accept results whose inputs have the same relative names and sizes, as after a copy"};
}

Parameter redo_outdated_flag() {
  return {.name = "redo_outdated",
          .kind = Parameter::Kind::flag,
          .help = "Also make again the results that rest on a default that has since been corrected"};
}

}  // namespace tessera
