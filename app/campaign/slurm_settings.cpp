#include "app/campaign/slurm_settings.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "io/campaign/values.hpp"
#include "slurm/settings.hpp"
#include "team/node.hpp"

namespace tessera {
namespace {

void apply_table(const io::TomlNode& table, Parameters& settings) {
  table.read_into(settings, slurm::setting_table());
  for (const auto& entry : table.entries()) {
    entry.blame([&] { slurm::check_setting(entry.key, settings.value(entry.key)); });
  }
}

/// The user's own, then the site's.
std::vector<Path> profile_folders() {
  const auto config = environment("XDG_CONFIG_HOME");
  std::vector folders = {Path(config.empty() ? io::with_home("~/.config") : config) / "tessera/profiles"};
  if (const auto site = environment("TESSERA_PROFILES"); !site.empty()) folders.emplace_back(site);
  return folders;
}

io::TomlNode find_profile(const std::string& name, const io::CampaignFile& file) {
  if (name.ends_with(".toml") || name.find('/') != std::string::npos) {
    return io::read_toml(file.campaign.folder / io::with_home(name));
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
  file.slurm->at("profile").refuse(fmt::format("'{}' is neither built in nor in {}; did you mean '{}'?", name,
                                               profile_folders().front().native(), nearest_word(name, known)));
}

Parameters own_settings(const io::CampaignFile& file) {
  Parameters settings(slurm::setting_table());
  if (file.slurm) apply_table(*file.slurm, settings);
  return settings;
}

}  // namespace

void check_slurm_table(const io::CampaignFile& file) { own_settings(file); }

Parameters slurm_settings(const io::CampaignFile& file) {
  auto settings = own_settings(file);
  const auto profile = find_profile(settings.get<std::string>("profile"), file);
  if (const auto* nested = profile.find("profile")) nested->refuse("a profile cannot name another");
  apply_table(profile, settings);
  if (file.slurm) apply_table(*file.slurm, settings);
  return settings;
}

}  // namespace tessera
