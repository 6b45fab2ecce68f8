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

std::optional<std::string> job_number_in(std::string_view answer) {
  // A site's wrapper may print before it, and a cluster's name may follow it.
  const auto lines = split_lines(trim(answer));
  const auto job = lines.empty() ? "" : trim(split(lines.back(), ';').front());
  if (job.empty() || job.find_first_not_of(digits) != std::string_view::npos) return std::nullopt;
  return std::string(job);
}

bool may_have_processes(std::string_view queue, const std::string& job) {
  return std::ranges::any_of(split_lines(queue), [&](std::string_view line) {
    return line.starts_with(job + " ") && !line.ends_with(" PENDING");
  });
}

}  // namespace tessera::slurm
