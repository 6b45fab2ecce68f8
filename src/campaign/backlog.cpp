#include "campaign/backlog.hpp"

#include <algorithm>

#include "base/pulse.hpp"
#include "campaign/claims.hpp"
#include "campaign/store.hpp"

namespace tessera::campaign {

bool is_still_open(const Campaign& campaign, const Offer& offer) {
  // A result that has been deleted since is no reason to pass the task over.
  const auto is_new = [](FileStamp now, FileStamp before) { return now.exists() && now != before; };
  return !is_new(fresh_stamp_of(result_of(campaign, offer.entry)), offer.result) &&
         !is_new(fresh_stamp_of(failure_file(Store(campaign.output), offer.entry)), offer.failure);
}

Backlog::Backlog(const Survey& survey, const Liveness& liveness, std::optional<Index> point, bool waits_for_the_living)
    : campaign_(survey.campaign()),
      store_(campaign_.output),
      liveness_(liveness),
      waits_for_the_living_(waits_for_the_living) {
  const auto setbacks = read_setbacks(store_);
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    const auto& entry = survey.entries()[task];
    const auto& status = survey[task];
    if (status.state == State::done || status.state == State::failed) {
      // Its worker may have died just after the task's end.
      if (setbacks.contains(entry.name)) forget_setbacks(store_, entry.name);
    } else if (point.value_or(entry.point) == entry.point) {
      open_.push_back({entry, status.result, status.failure});
    }
  }
}

Backlog::Round Backlog::next_round() {
  if (!idle_since_ns_) idle_since_ns_ = steady_now_ns();
  clear_after_the_dead(store_, liveness_);
  const auto claims = read_claims(store_);
  if (std::exchange(is_stale_, true)) {
    std::erase_if(open_, [&](const Offer& offer) {
      note_progress();
      return !claims.contains(offer.entry.name) && !is_still_open(campaign_, offer);
    });
  }
  Round round;
  for (const auto& offer : open_) {
    const auto claim = claims.find(offer.entry.name);
    if (claim == claims.end()) {
      round.offers.push_back(offer);
    } else if (waits_for_the_living_ || !liveness_.was_alive_after(claim->second, *idle_since_ns_)) {
      ++round.awaited;
    }
  }
  if (round.offers.empty()) return round;
  idle_since_ns_.reset();
  const auto setbacks = read_setbacks(store_);
  for (auto& offer : round.offers) {
    if (const auto found = setbacks.find(offer.entry.name); found != setbacks.end()) offer.setbacks = found->second;
  }
  const Index fewest = std::ranges::min(round.offers, {}, &Offer::setbacks).setbacks;
  std::erase_if(round.offers, [&](const Offer& offer) { return offer.setbacks > fewest; });
  return round;
}

}  // namespace tessera::campaign
