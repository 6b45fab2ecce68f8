#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/version.hpp"
#include "engine/result_state.hpp"

namespace tessera::engine {

Result::State::State(const ResultWriter::Order& order, Workers& writer)
    : order(order), schema(order.schema()), writer(writer) {}

void Result::State::perform(const Step& step) {
  const Timers::Busy busy(timers, Activity::write);
  step(*store);
}

std::shared_future<void> Result::State::on_every_rank(Step step, bool collective) {
  if (failed) std::rethrow_exception(failure);
  if (collective) team.agree();
  auto done = writer.post([self = shared_from_this(), step = std::move(step)] {
    if (self->failed) return;
    try {
      self->perform(step);
    } catch (...) {
      self->failure = std::current_exception();
      self->failed = true;
    }
  });
  if (failed) std::rethrow_exception(failure);
  return done;
}

void Result::State::on_first_rank(Step step) {
  if (team.size() == 1) {
    on_every_rank(std::move(step), false);
  } else if (team.is_first()) {
    postponed.push_back(std::move(step));
  }
}

void Result::State::merge_tables() {
  for (const auto& spool : spools) {
    const Index rows = spool->hand_in(team);
    const auto size = sizes.find(spool->dimension());
    const bool numbers_rows = size == sizes.end();
    require(numbers_rows || size->second == rows, "a table lacks rows of its dimension");
    on_first_rank([spool, rows, numbers_rows, ranks = team.size(), compress = options.compress](Store& store) {
      spool->merge(store, ranks, rows, numbers_rows, compress);
      spool->remove_files(ranks);
    });
  }
}

Outcome Result::State::complete(Json summary, std::array<double, activity_names.size()> others_busy) {
  if (failed) std::rethrow_exception(failure);
  for (const auto& step : postponed) perform(step);
  summary["output_bytes"] = store->bytes();
  for (const auto& [stage, seconds] : timers.stage_seconds()) summary["seconds"][stage] = seconds;
  const auto busy = timers.busy_seconds();
  for (std::size_t i = 0; i < busy.size(); ++i) {
    summary["busy_seconds"][std::string(activity_names[i])] = std::max(busy[i], others_busy[i]);
  }
  Outcome outcome{to_text(summary)};
  store->set_attribute("format_version", result_format_version);
  store->set_attribute("job", order.job);
  store->set_attribute("parameters", to_text(task.parameters.to_json()));
  store->set_attribute("summary", outcome.summary);
  store->set_attribute("inputs", Json::parse(to_text(summary["inputs"])).get<std::vector<std::string>>());
  if (!task.identity.empty()) store->set_attribute("task_identity", task.identity);
  store->set_attribute("tessera_version", version());
  store->set_attribute("backend", summary.at("backend").get<std::string>());
  store->set_attribute("ranks", Index{team.size()});
  store->set_attribute("reduce", summary.at("reduce").get<std::string>());
  store->close();
  outcome.seconds_to_close = timers.total_seconds();
  return outcome;
}

Outcome Result::State::publish(Outcome outcome) {
  if (!task.keeps_files) {
    discard();
    return outcome;
  }
  store->publish();
  outcome.seconds_to_sync = timers.total_seconds() - outcome.seconds_to_close;
  return outcome;
}

void Result::State::discard() {
  if (!store) return;
  store->discard();
  if (!team.is_first()) return;
  for (const auto& spool : spools) spool->remove_files(team.size());
}

std::shared_future<Outcome> ResultWriter::write(const Order& order, const std::function<Json(Result&)>& fill) {
  auto& team = order.team;
  auto& writer = writers_[tasks_++ % writers_.size()];
  if (!writer) writer.emplace(team.size() == 1 ? 1 : 0);
  Result result(std::make_shared<Result::State>(order, *writer));
  const auto& state = result.state_;
  Json summary = {{"job", order.job},
                  {"inputs", std::vector<std::string>(order.task.inputs.begin(), order.task.inputs.end())},
                  {"result", order.task.output.string()},
                  {"ranks", team.size()},
                  {"threads", team.placement().threads},
                  {"shared_cores", false}};
  std::array<double, activity_names.size()> busy{};
  Outcome team_outcome;
  try {
    team.together([&] {
      state->store = order.make_store();
      summary.update(fill(result));
      for (const auto& warning : team.take_warnings()) summary["warnings"].push_back(warning);
      state->merge_tables();
      Index shares_cores = team.placement().shares_cores ? 1 : 0;
      team.max(std::span(&shares_cores, 1));
      summary["shared_cores"] = shares_cores == 1;
      if (team.size() == 1) return;
      state->perform(&Store::end_maps);
      busy = state->timers.busy_seconds();
      team.max(std::span<double>(busy));
      if (team.is_first()) {
        team_outcome = state->complete(summary, busy);
      } else if (order.task.keeps_files) {
        state->store->sync_maps();
      }
      team.agree();
      if (team.is_first()) team_outcome = state->publish(team_outcome);
    });
  } catch (...) {
    team.take_warnings();
    writer->post([state] { state->discard(); }).wait();
    throw;
  }

  const auto outcome = std::make_shared<std::promise<Outcome>>();
  auto future = outcome->get_future().share();
  if (team.size() > 1) {
    outcome->set_value(team_outcome);
    return future;
  }
  writer->post([=] {
    try {
      outcome->set_value(state->publish(state->complete(summary, busy)));
    } catch (...) {
      state->discard();
      outcome->set_exception(std::current_exception());
    }
  });
  return future;
}

}  // namespace tessera::engine
