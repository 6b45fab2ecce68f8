#include <fmt/core.h>

#include <csignal>
#include <random>
#include <thread>

#include "campaign/claims.hpp"
#include "tests/campaign/campaign.hpp"

namespace tessera::test {
namespace {

using namespace std::chrono_literals;

class Queue : public InCampaign {
 public:
  Queue() { add_scene("archive/a"); }

  [[nodiscard]] Words worker() const { return tessera_command({"run", at(file), "--json"}); }
  void write_seeds(int count) const {
    write_campaign(
        fmt::format("[parameters]\nendmembers = 4\nrepeat = 8\n[sweep]\nseed = {{ from = 1, to = {} }}", count));
  }
  /// A task that lasts until it is stopped.
  void write_endless_task() const {
    write_campaign("[parameters]\nrepeat = 1000000\nstop_after = 'statistics'\nmemory = '64M'\ngpu_memory = '64M'");
  }

  /// Fails if a result is not whole, or if one that was seen before has been written again.
  void check_results() {
    for (const auto& [name, stamp] : results()) {
      const auto [known, is_new] = seen_.emplace(name, stamp);
      EXPECT_EQ(known->second, stamp) << name;
      if (is_new) {
        EXPECT_EQ(Result(folder / output / name).summary()["endmembers"], 4);
      }
    }
  }

 private:
  std::map<std::string, FileStamp> seen_;
};

TEST_F(Queue, NothingFinishedIsLostOrRedoneAfterTwentyKills) {
  std::mt19937 random(1);
  int kills = 0;
  int stale_claims = 0;
  for (int round = 1; kills < 20 && round < 100; ++round) {
    const auto finished = results().size();
    // Tasks that were hit come last, and fail after three hits, so there are always new ones.
    write_seeds(static_cast<int>(finished + names_in(folder / output / ".tessera/setbacks").size()) + 12);
    Process first(worker());
    Process second(worker());
    wait_until([&] { return results().size() > finished; });
    for (auto* victim : {&first, &second}) {
      std::this_thread::sleep_for(1us * (random() % 20'000));
      // Now and then the second lives, and has to take the first one's task over.
      if (victim == &first || round % 4 != 0) victim->signal(SIGKILL);
      const auto end = victim->wait();
      EXPECT_THAT(end.code, ::testing::AnyOf(0, 75, 128 + SIGKILL)) << end.err;
      kills += end.code == 128 + SIGKILL ? 1 : 0;
      check_results();
    }
    const auto status = report("status");
    EXPECT_EQ(status["running"], 0);
    stale_claims += status["stale_claims"].get<int>();
  }
  EXPECT_GE(kills, 20);
  EXPECT_GT(stale_claims, 0);
  report("run");
  check_results();
  EXPECT_THAT(leftovers(), IsEmpty());

  const auto disturbed = table();
  write(file, replaced(contents_of(at(file)), "results", "undisturbed"));
  output = "undisturbed";
  report("run");
  const auto undisturbed = table();
  ASSERT_EQ(disturbed.size(), undisturbed.size());
  for (std::size_t task = 0; task < disturbed.size(); ++task) {
    for (const auto* dataset : {"/endmembers", "/abundances"}) {
      EXPECT_EQ(Result(disturbed[task].at("result")).read_numbers(dataset),
                Result(undisturbed[task].at("result")).read_numbers(dataset));
    }
  }
}

TEST_F(Queue, IndependentWorkersRunEachTaskOnce) {
  write_seeds(40);
  std::array<Process, 3> workers = {Process(worker()), Process(worker()), Process(worker())};
  int tasks_run = 0;
  for (auto& process : workers) {
    const auto end = process.wait();
    ASSERT_EQ(end.code, 0) << end.err;
    tasks_run += Json::parse(end.out)["tasks_run"].get<int>();
  }
  EXPECT_EQ(tasks_run, 40);
  EXPECT_EQ(column(table(), "status"), Words(40, "done"));
}

TEST_F(Queue, StatusTellsARunningTaskFromADeadWorkersClaim) {
  write_endless_task();
  Process process(worker());
  wait_until([&] { return report("status")["running"] == 1; });
  EXPECT_EQ(report("run", {"--no-wait"})["tasks_run"], 0);
  process.signal(SIGKILL);
  process.wait();
  const auto status = report("status");
  EXPECT_EQ(status["running"], 0);
  EXPECT_EQ(status["pending"], 1);
  EXPECT_EQ(status["stale_claims"], 1);
}

TEST_F(Queue, ASignalStopsAWorkerInMidTask) {
  write_endless_task();
  for (const auto& [signal, ranks] : {std::pair{SIGUSR1, 1}, {SIGTERM, 1}, {SIGINT, 1}, {SIGUSR1, 2}}) {
    Process process(tessera_command({"run", at(file)}, ranks));
    wait_until([&] { return report("status")["running"] == 1; });
    process.signal(signal);
    EXPECT_EQ(process.wait().code, 75);
    EXPECT_THAT(column(table(), "status"), ElementsAre("pending"));
    EXPECT_THAT(leftovers(), IsEmpty());
  }
}

TEST_F(Queue, AWorkerOnAnotherHostLivesByItsHeartbeatAndItsJob) {
  const campaign::Store store(folder / output);
  create_directories(store.workers);
  const campaign::WorkerId remote{"0123456789abcdef", 1, 1, "another machine", "42", "node7"};
  const auto is_dead = [&](std::chrono::seconds silence, bool job_is_over) {
    campaign::touch(store.workers / remote.name());
    last_write_time(store.workers / remote.name(), std::filesystem::file_time_type::clock::now() - silence);
    return campaign::Liveness(store, [&](const std::string& job) { return job == "42" && job_is_over; })
        .is_dead(remote);
  };
  EXPECT_FALSE(is_dead(0s, true));
  EXPECT_FALSE(is_dead(60s, false));
  EXPECT_TRUE(is_dead(60s, true));
  EXPECT_TRUE(is_dead(600s, false));
}

}  // namespace
}  // namespace tessera::test
