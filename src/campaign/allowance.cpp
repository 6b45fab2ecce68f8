#include "campaign/allowance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace tessera::campaign {
namespace {

/// Zero stands for no limit.
bool is_looser(Index now, Index before) { return before != 0 && (now == 0 || now > before); }

bool has_more_memory(const Allowance& now, const Allowance& before) {
  const Index had_bytes = before.memory_bytes != 0 ? before.memory_bytes : before.auto_memory_bytes;
  // What `auto` and the site's default come to is known only on a worker, so a change to them gets one more try.
  return (now.memory_bytes == 0 ? before.memory_bytes != 0 : now.memory_bytes > had_bytes) ||
         is_looser(now.gpu_memory_bytes, before.gpu_memory_bytes) ||
         is_looser(now.job_memory_bytes, before.job_memory_bytes) || now.job_memory_bytes > before.job_memory_bytes;
}

}  // namespace

Allowance allowance_of(const Campaign& campaign, const Parameters& parameters, Index auto_memory_bytes) {
  const double task_seconds = campaign.time_limits.task_seconds;
  return {parameters.find<Index>("memory").value_or(0),
          auto_memory_bytes,
          parameters.find<Index>("gpu_memory").value_or(0),
          campaign.job_memory_bytes,
          campaign.job_time.empty() ? 0 : static_cast<Index>(hash_of(campaign.job_time) >> 32),
          std::isinf(task_seconds) ? 0 : static_cast<Index>(1e3 * task_seconds)};
}

bool relieves(const Allowance& now, const Allowance& before, std::string_view cause) {
  const auto names = [&](std::string_view word) { return cause.find(word) != std::string_view::npos; };
  return ((names("-memory") || names(" memory")) && has_more_memory(now, before)) ||
         (names("task_time_limit") && is_looser(now.task_milliseconds, before.task_milliseconds)) ||
         (names("job's time limit") && now.job_time != before.job_time);
}

std::string to_text(const Allowance& allowance) {
  return fmt::format("{},{},{},{},{},{}", allowance.memory_bytes, allowance.auto_memory_bytes,
                     allowance.gpu_memory_bytes, allowance.job_memory_bytes, allowance.job_time,
                     allowance.task_milliseconds);
}

Allowance parse_allowance(std::string_view text) {
  const auto fields = split(text, ',');
  const auto number = [&](std::size_t i) { return i < fields.size() ? parse_integer(fields[i]).value_or(0) : 0; };
  return {number(0), number(1), number(2), number(3), number(4), number(5)};
}

}  // namespace tessera::campaign
