#include "app/campaign/open_campaign.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/wording.hpp"
#include "campaign/claims.hpp"
#include "campaign/glob.hpp"
#include "campaign/own_files.hpp"
#include "campaign/store.hpp"
#include "io/toml/node.hpp"
#include "jobs/jobs.hpp"
#include "slurm/record.hpp"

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
  refuse_output_folder(path);
  return io::read_campaign(path, {all_jobs(), glob, inputs_come_later});
}

void apply_table(const TomlNode& table, Parameters& settings) {
  table.read_into(settings, parameters_of<slurm::Settings>());
  for (const auto& entry : table.entries()) {
    entry.blame([&] { slurm::check_setting(entry.key, settings.value(entry.key)); });
  }
}

/// The user's own, then the site's.
std::vector<Path> profile_folders() {
  const auto config = environment("XDG_CONFIG_HOME");
  std::vector folders = {Path(config.empty() ? campaign::with_home("~/.config") : config) / "tessera/profiles"};
  if (const auto site = environment("TESSERA_PROFILES"); !site.empty()) folders.emplace_back(site);
  return folders;
}

TomlNode find_profile(const std::string& name, const io::CampaignFile& file) {
  if (name.ends_with(".toml") || name.find('/') != std::string::npos) {
    return io::read_toml(file.campaign.folder / campaign::with_home(name));
  }
  std::vector<std::string> known;
  for (const auto& folder : profile_folders()) {
    if (is_file(folder / (name + ".toml"))) return io::read_toml(folder / (name + ".toml"));
    for (const auto& other : names_in(folder)) known.push_back(Path(other).stem());
  }
  for (const auto& [built_in, text] : slurm::built_in_profiles()) {
    if (built_in == name) return io::parse_toml(text, "the profile " + name);
    known.push_back(built_in);
  }
  file.slurm->at("profile").refuse(
      fmt::format("'{}' is neither built in nor in {}{}", name, profile_folders().front().native(),
                  did_you_mean(name, known, fmt::format("; the profiles are {}", fmt::join(known, ", ")))));
}

Parameters own_settings(const io::CampaignFile& file) {
  Parameters settings(parameters_of<slurm::Settings>());
  if (file.slurm) apply_table(*file.slurm, settings);
  return settings;
}

}  // namespace

void refuse_output_folder(const Path& typed) {
  if (std::error_code ignored; !is_directory(typed, ignored)) return;
  if (const auto file = campaign::campaign_file_of(typed))
    throw InputError(
        fmt::format("{}: is a campaign's output folder; give its file, {}", typed.native(), file->native()));
}

OpenCampaign::OpenCampaign(const Call& call, campaign::SurveyOptions options, bool inputs_come_later)
    : file_stamp(stamp_of(call.inputs.front())),
      file(read_on_team(call.inputs.front(), call.team, inputs_come_later, broken_links)),
      liveness(store, std::bind_front(slurm::worker_has_stopped, campaign.output),
               campaign.time_limits.heartbeat_seconds),
      options_(options) {
  if (!call.team.is_first()) return;
  // The profile may exist on the cluster alone, so only `[slurm]` itself is checked.
  own_settings(file);
  campaign::open_store(campaign);
  for (const auto& warning : campaign.warnings) call.warn(warning);
  for (const auto& link : broken_links)
    call.warn(fmt::format("{} is a link that leads nowhere, so any inputs below it are left out", link.native()));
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

slurm::Settings OpenCampaign::slurm_settings() const {
  auto settings = own_settings(file);
  const auto profile = find_profile(options_from<slurm::Settings>(settings).profile, file);
  if (const auto* nested = profile.find("profile")) nested->refuse("a profile cannot name another");
  apply_table(profile, settings);
  if (file.slurm) apply_table(*file.slurm, settings);
  return options_from<slurm::Settings>(settings);
}

std::vector<Command> campaign_commands() {
  const auto about = [](const char* name, const char* help, std::vector<std::string> inputs = {"CAMPAIGN"}) {
    return Command{.name = name, .help = help, .input_names = std::move(inputs), .group = "Campaigns"};
  };
  auto run = about("run", "Run what is left of a campaign here, alone or under mpirun");
  run.uses_ranks = true;
  return {
      declare_command<PlanOptions, plan_campaign>(about("plan", "Check a campaign, and say what would run and why")),
      declare_command<RunOptions, run_campaign>(run),
      declare_command<SubmitOptions, submit_campaign>(about("submit", "Run what is left of a campaign through Slurm")),
      declare_command<NoOptions, cancel_campaign>(
          about("cancel", "Cancel a campaign's Slurm jobs, and keep its finished tasks")),
      declare_command<NoOptions, campaign_status>(
          about("status", "Count a campaign's tasks, and give its rate, its time left and its failures")),
      declare_command<AdoptOptions, summarize_campaign>(
          about("summarize", "Write a campaign's summary.csv as things stand, and run nothing")),
      declare_command<NoOptions, find_results>(
          about("find", "Print the paths of a campaign's results for one input", {"CAMPAIGN", "INPUT"})),
      declare_command<CleanOptions, clean_campaign>(
          about("clean", "List the files in a campaign's output that no current task owns"))};
}

}  // namespace tessera
