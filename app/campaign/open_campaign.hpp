#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "app/campaign/commands.hpp"
#include "campaign/survey.hpp"
#include "io/campaign/campaign_file.hpp"
#include "slurm/settings.hpp"

namespace tessera {

/// A campaign file that has been read and checked, and on the team's first rank, its tasks.
class OpenCampaign {
 public:
  /// Collective.
  explicit OpenCampaign(const Call& call, campaign::SurveyOptions options = {}, bool inputs_come_later = false);
  OpenCampaign(const OpenCampaign&) = delete;
  OpenCampaign& operator=(const OpenCampaign&) = delete;

  /// Where the tasks stand now.
  [[nodiscard]] campaign::Survey survey() const;
  /// Makes the output folder, shows this process there as a worker, and clears up after dead ones.
  const campaign::Presence& enter();
  /// Enters, surveys, and records what the journals lack, adoptions included.
  [[nodiscard]] campaign::Survey survey_and_record();
  /// Whether the file has been edited since this read it, or another process has come, which may know of more inputs.
  [[nodiscard]] bool may_be_superseded() const;
  /// The defaults, then the profile, then `[slurm]`.
  [[nodiscard]] slurm::Settings slurm_settings() const;

  /// Links to nowhere, below which a glob would have looked; so inputs may be absent. Known on the first rank.
  std::set<Path> broken_links;
  const FileStamp file_stamp;
  const io::CampaignFile file;
  const campaign::Campaign& campaign = file.campaign;
  const campaign::Store store{campaign.output};
  const campaign::Liveness liveness;
  std::vector<campaign::Entry> entries;

 private:
  campaign::SurveyOptions options_;
  FileStamp tables_stamp_;
  FileStamp start_stamp_;
  bool was_overtaken_ = false;  ///< between reading the file and entering
  std::optional<campaign::Presence> presence_;
};

/// People also name a campaign by its output folder. The refusal gives them its file.
void refuse_output_folder(const Path& typed);

}  // namespace tessera
