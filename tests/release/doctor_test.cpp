#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <future>

#include "app/doctor/findings.hpp"
#include "engine/device.hpp"
#include "team/launcher.hpp"
#include "tests/release/sample_inputs.hpp"

namespace tessera::test {
namespace {

using ::testing::Contains;
using ::testing::Key;
using ::testing::Not;
using ::testing::Pair;
using Findings = std::map<std::string, std::string>;

class Doctor : public AtTheShell {
 public:
  /// The report of the doctor, which runs behind the words of `before` and must leave no file.
  Json report(const Words& before = {}, int ranks = 1, int code = 0) const {
    const auto finished = Process(before + tessera_command({"doctor", folder, "--json"}, ranks)).wait();
    EXPECT_EQ(finished.code, code) << finished.out << finished.err;
    EXPECT_THAT(files(), IsEmpty());
    return Json::parse(finished.out);
  }

  static Findings findings(const Json& report) {
    Findings found;
    for (const auto& finding : report.at("findings")) found[finding.at("name")] = finding.at("message");
    return found;
  }

  static Words on_one_core() { return {"taskset", "-c", std::to_string(allowed_cores().front())}; }
};

Findings findings_of(const std::vector<doctor::Rank>& ranks) {
  doctor::Examination seen;
  seen.ranks = ranks;
  Findings found;
  for (const auto& finding : findings_in(seen)) found[finding.name] = finding.message;
  return found;
}

doctor::Rank rank_on(const std::string& host, const std::vector<Index>& cores, const std::string& gpu = "") {
  return {host, cores, 4, std::ssize(cores), gpu, gpu, ""};
}

/// From now on this thread and its children get from flock what a file system without locks answers.
void refuse_locks() {
  sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_flock, 0, 1),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOLCK),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog filter{std::size(steps), steps};
  require(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0,
          "cannot filter system calls");
}

TEST_F(Doctor, AloneItReportsTheBuildAndTriesBoth) {
  const auto alone = report();
  EXPECT_EQ(alone["build"]["backend"], engine::Device::backend());
  EXPECT_EQ(alone["build"]["mpi"], mpi_library());
  ASSERT_EQ(alone["ranks"].size(), 1U);
  EXPECT_EQ(alone["ranks"][0]["host"], host_name());
  EXPECT_EQ(alone["ranks"][0]["cores"], Json(allowed_cores()));
  EXPECT_EQ(alone["ranks"][0]["gpu"].is_string(), engine::Device::is_gpu());
  EXPECT_EQ(alone["reduce"], "none");
  EXPECT_EQ(alone["reduction"]["ok"], true);
  EXPECT_EQ(alone["write"]["ok"], true);
  EXPECT_THAT(findings(alone), Not(Contains(Key("no_locks"))));
  EXPECT_THAT(succeed({"doctor"}).out, AllOf(HasSubstr(host_name()), HasSubstr(mpi_library()), HasSubstr("checked")));
}

TEST_F(Doctor, ThreeRanksReduceAndWriteTogether) {
  const auto team = report({"env", "CUDA_VISIBLE_DEVICES=0"}, 3);
  EXPECT_EQ(team["ranks"].size(), 3U);
  EXPECT_EQ(team["reduce"], "mpi");
  EXPECT_EQ(team["reduction"]["ok"], true);
  EXPECT_EQ(team["write"]["bytes"], 3 * mebibyte);
  EXPECT_EQ(findings(team).contains("shared_gpu"), engine::Device::is_gpu());
}

TEST_F(Doctor, NamesThreadsThatAreBoundToOneCore) {
  EXPECT_THAT(findings(report(on_one_core() + Words{"env", "OMP_NUM_THREADS=4"})),
              Contains(Pair("bound_to_one_core", AllOf(HasSubstr("4 threads"), HasSubstr("--bind-to none")))));
  const Words one_thread = on_one_core() + Words{"env", "OMP_NUM_THREADS=1"};
  EXPECT_EQ(findings(report(one_thread)).contains("bound_to_one_core"), granted_cores() > 1);
  EXPECT_THAT(findings(report(one_thread + Words{"SLURM_CPUS_ON_NODE=1"})), Not(Contains(Key("bound_to_one_core"))));
}

TEST(Findings, CoresAreJudgedHostByHost) {
  EXPECT_THAT(findings_of({rank_on("a", {0}), rank_on("a", {1}), rank_on("a", {2, 3})}), IsEmpty());
  EXPECT_THAT(findings_of({rank_on("a", {0, 1}), rank_on("b", {2}), rank_on("b", {3})}),
              ElementsAre(Pair("bound_to_one_core", HasSubstr("rank 1 is bound to one core, while 2 of the 4"))));
  EXPECT_THAT(findings_of({rank_on("a", {0, 1}), rank_on("b", {0, 1})}), IsEmpty());
  EXPECT_THAT(findings_of({rank_on("a", {0, 1}), rank_on("a", {0, 1})}),
              ElementsAre(Pair("too_many_threads", HasSubstr("4 threads share 2"))));
}

TEST(Findings, RanksThatShareAGpuAreNamed) {
  EXPECT_THAT(findings_of({rank_on("a", {0, 1}, "x"), rank_on("a", {2, 3}, "y")}), IsEmpty());
  EXPECT_THAT(findings_of({rank_on("a", {0, 1}, "x"), rank_on("b", {0, 1}, "y"), rank_on("b", {2, 3}, "y")}),
              ElementsAre(Pair("shared_gpu", AllOf(HasSubstr("ranks 1 and 2"), HasSubstr("one rank for each GPU")))));
}

TEST(Findings, OpenBlasWithThreadsOfItsOwnIsNamed) {
  doctor::Examination seen;
  seen.build.blas_has_own_threads = true;
  EXPECT_THAT(findings_in(seen).at(0).message, HasSubstr("libopenblas0-openmp"));
}

TEST_F(Doctor, NamesALauncherOfAnotherMpiWhichJobsRefuse) {
  // What a process is told by a launcher that it cannot reach, and by srun without --mpi.
  for (const auto& launcher : {Words{"env", "PMI_RANK=0", "PMI_SIZE=2"}, Words{"env", "SLURM_STEP_NUM_TASKS=2"}}) {
    EXPECT_THAT(findings(report(launcher, 1, 1)),
                Contains(Pair("wrong_launcher", HasSubstr("--mpi=" + srun_mpi_plugin()))));
    const auto job = Process(launcher + tessera_command({"synth", "-o", "scene.hdr"})).wait();
    EXPECT_EQ(job.code, 2);
    EXPECT_THAT(job.err, HasSubstr("--mpi=" + srun_mpi_plugin()));
    EXPECT_THAT(files(), IsEmpty());
  }
}

TEST_F(Doctor, NamesAFileSystemWithoutLocksOnWhichTheWriteStillWorks) {
  const auto unlocked = std::async(std::launch::async, [&] {
                          refuse_locks();
                          return report({}, 2);
                        }).get();
  EXPECT_THAT(findings(unlocked), Contains(Pair("no_locks", HasSubstr("HDF5_USE_FILE_LOCKING=FALSE"))));
  EXPECT_EQ(unlocked["write"]["ok"], true);
}

TEST_F(Doctor, AFailedWriteIsReportedWithTheRest) {
  const auto limited = report({"prlimit", "--fsize=100000"}, 1, 1);
  EXPECT_EQ(limited["write"]["ok"], false);
  EXPECT_EQ(limited["reduction"]["ok"], true);
  EXPECT_EQ(limited["findings"][0]["stops_jobs"], true);
  EXPECT_THAT(findings(limited), Contains(Pair("write_failed", HasSubstr("File too large"))));
  EXPECT_THAT(refusal("doctor absent"), HasSubstr("absent: is not a folder"));
}

TEST_F(Doctor, ACudaBuildSaysWhenItHasNoGpu) {
  if (!engine::Device::is_gpu()) GTEST_SKIP() << "this is the cpu build";
  EXPECT_THAT(findings(report({"env", "CUDA_VISIBLE_DEVICES="}, 1, 1)),
              Contains(Pair("reduction_failed", HasSubstr("no usable GPU"))));
}

}  // namespace
}  // namespace tessera::test
