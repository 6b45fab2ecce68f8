#include "slurm/record.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.hpp"
#include "base/job.hpp"
#include "slurm/scheduler.hpp"

namespace tessera::slurm {
namespace {

constexpr auto record_name = "jobs.json";

Submission read_submission(const Path& folder) {
  const auto path = folder / record_name;
  const auto damaged = path.native() + ": is damaged; delete it, and look for its jobs with squeue";
  try {
    const auto fields = Json::parse(read_text(path, mebibyte));
    Submission submission{folder, fields.at("work"), fields.at("cluster"), {}};
    for (const auto& job : fields.at("jobs")) {
      submission.jobs.push_back({job.at("number"), job.at("script")});
      if (!is_job_number(submission.jobs.back().number)) throw InputError(damaged);
    }
    return submission;
  } catch (const Json::exception&) {
    throw InputError(damaged);
  }
}

std::vector<Submission> read_submissions(const Path& output) {
  auto names = names_in(submissions_folder(output));
  std::ranges::sort(names);
  std::vector<Submission> submissions;
  for (const auto& name : names) {
    const auto folder = submissions_folder(output) / name;
    if (is_file(folder / record_name)) submissions.push_back(read_submission(folder));
  }
  return submissions;
}

/// Slurm uses a number again after a reset, and a campaign may have been copied from another site. A folder's name
/// holds its time and a random part.
bool belongs_to(const QueueRow& row, const Submission& submission) {
  return row.folder.empty() || row.folder.ends_with(submission.folder.filename().native());
}

Queued queued_of(const Submission& submission, const std::vector<QueueRow>& rows) {
  Queued queued{submission, {}};
  for (const auto& submitted : submission.jobs) {
    QueuedJob job{submitted};
    for (const auto& row : rows) {
      // A job that is COMPLETING does no more work.
      if (row.number != job.number || row.state == "COMPLETING" || !belongs_to(row, submission)) continue;
      if (row.state != "PENDING") ++job.running;
      if (row.state == "PENDING" && job.pending++ == 0 && row.reason != "None") job.reason = row.reason;
    }
    if (job.running + job.pending > 0) queued.jobs.push_back(job);
  }
  return queued;
}

}  // namespace

Path submissions_folder(const Path& output) { return output / "slurm"; }

void record(const Submission& submission) {
  Json fields = {{"work", submission.work}, {"cluster", submission.cluster}, {"jobs", Json::array()}};
  for (const auto& job : submission.jobs) fields["jobs"].push_back({{"number", job.number}, {"script", job.script}});
  WholeFile file(submission.folder / record_name, unique_owner());
  file.append(to_text(fields) + "\n");
  file.publish();
}

std::vector<std::string> Queued::numbers() const {
  std::vector<std::string> numbers(jobs.size());
  std::ranges::transform(jobs, numbers.begin(), &QueuedJob::number);
  return numbers;
}

std::optional<std::vector<Queued>> find_queued(const Path& output) {
  const auto submissions = read_submissions(output);
  std::map<std::string, std::vector<std::string>> jobs_by_cluster;
  for (const auto& submission : submissions) {
    for (const auto& job : submission.jobs) jobs_by_cluster[submission.cluster].push_back(job.number);
  }
  std::map<std::string, std::vector<QueueRow>> rows_by_cluster;
  for (const auto& [cluster, jobs] : jobs_by_cluster) {
    auto rows = queue_rows(jobs, cluster);
    if (!rows) return std::nullopt;
    rows_by_cluster[cluster] = std::move(*rows);
  }
  std::vector<Queued> all;
  for (const auto& submission : submissions) {
    auto queued = queued_of(submission, rows_by_cluster[submission.cluster]);
    if (!queued.jobs.empty()) all.push_back(std::move(queued));
  }
  return all;
}

bool worker_has_stopped(const Path& output, const std::string& job) {
  // The user may also have started workers by hand, on this one.
  std::set<std::string> clusters = {""};
  for (const auto& submission : read_submissions(output)) clusters.insert(submission.cluster);
  return std::ranges::all_of(clusters, [&](const std::string& cluster) { return has_stopped_on(cluster, job); });
}

}  // namespace tessera::slurm
