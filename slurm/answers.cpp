#include "slurm/answers.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace tessera::slurm {
namespace {

constexpr std::string_view digits = "0123456789";

std::optional<Index> number_after(std::string_view text, std::string_view key) {
  const auto equals = text.find('=', text.find(key));
  if (equals == std::string_view::npos) return std::nullopt;
  text = trim(text.substr(equals + 1));
  return parse_integer(text.substr(0, text.find_first_not_of(digits)));
}

}  // namespace

std::optional<Index> array_limit_in(std::string_view config) {
  const auto limit = number_after(config, "MaxArraySize");
  if (!limit) return std::nullopt;
  return std::min(*limit, number_after(config, "max_array_tasks").value_or(*limit));
}

bool is_job_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of(digits) == std::string_view::npos;
}

std::optional<JobId> job_id_in(std::string_view answer) {
  constexpr std::string_view plain_start = "Submitted batch job ";
  std::optional<JobId> found;
  // A site's wrapper may print lines of its own.
  for (auto line : split_lines(answer)) {
    line = trim(line);
    const bool is_plain = line.starts_with(plain_start);
    // "NUMBER on cluster NAME", or "NUMBER;NAME"
    const auto fields = is_plain ? split(line.substr(plain_start.size()), ' ') : split(line, ';');
    if (!is_job_number(fields.front())) continue;
    const bool names_cluster = is_plain ? fields.size() == 4 && fields[2] == "cluster" : fields.size() == 2;
    found = JobId{std::string(fields.front()), std::string(names_cluster ? fields.back() : "")};
    if (is_plain) break;
  }
  return found;
}

std::vector<QueueRow> queue_rows_in(std::string_view queue) {
  std::vector<QueueRow> rows;
  for (const auto line : split_lines(queue)) {
    const auto head = line.substr(0, line.find('|'));
    const auto rest = [&](std::string_view text, std::size_t start) {
      return std::string(text.substr(std::min(start, text.size())));
    };
    const auto fields = split(head, ' ');
    if (fields.size() >= 2 && is_job_number(fields[0])) {
      rows.push_back({std::string(fields[0]), std::string(fields[1]),
                      rest(head, fields[0].size() + fields[1].size() + 2), rest(line, head.size() + 1)});
    } else if (!rows.empty()) {
      // A folder's name may hold a line end. What comes before the first row names the cluster.
      rows.back().folder.append("\n").append(line);
    }
  }
  return rows;
}

bool may_have_processes(std::string_view queue, const std::string& job) {
  return std::ranges::any_of(split_lines(queue), [&](std::string_view line) {
    return line.starts_with(job + " ") && !line.ends_with(" PENDING");
  });
}

}  // namespace tessera::slurm
