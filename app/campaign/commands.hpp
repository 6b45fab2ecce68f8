#pragma once

#include <optional>
#include <string>

#include "app/commands/call.hpp"

// The commands whose first input is a campaign file.
namespace tessera {

struct NoOptions {
  void declare(Fields& /*fields*/) {}
};

/// Which tasks that have ended are to run again.
struct RerunOptions {
  bool retry_failed = false;
  bool redo_outdated = false;

  void declare(Fields& fields) {
    fields.add("retry_failed", retry_failed, "Also run the tasks that failed before");
    fields.add("redo_outdated", redo_outdated,
               "Also make again the results that rest on a default that has since been corrected");
  }
};

struct AdoptOptions {
  bool adopt = false;

  void declare(Fields& fields) {
    fields.add("adopt", adopt, "Accept results whose inputs have the same relative names and sizes, as after a copy");
  }
};

struct PlanOptions : RerunOptions, AdoptOptions {
  bool all = false;

  void declare(Fields& fields) {
    RerunOptions::declare(fields);
    AdoptOptions::declare(fields);
    fields.add("all", all, "List every task");
  }
};

struct RunOptions : RerunOptions, AdoptOptions {
  bool fail_fast = false;
  bool no_wait = false;
  std::optional<Index> point;
  Path exit_note;

  void declare(Fields& fields) {
    RerunOptions::declare(fields);
    AdoptOptions::declare(fields);
    fields.add("fail_fast", fail_fast, "Start no more tasks once one has failed");
    fields.add("no_wait", no_wait, "Leave once other living workers hold all tasks that are left");
    fields.add("point", point, "Run only this point of a scaling study, counted from 0, on the launched ranks",
               {.min = 0});
    fields.add("exit_note", exit_note, "Also write the exit code here, for scripts whose launcher may hide it");
  }
};

struct SubmitOptions : RerunOptions {
  bool dry_run = false;
  bool wait = false;
  /// Not empty by default, so that `--after "$JOB"` with an unset variable is refused.
  std::string after = "none";
  bool fail_fast = false;

  void declare(Fields& fields) {
    fields.add("dry_run", dry_run, "Print the batch scripts, and submit nothing");
    fields.add("wait", wait, "Wait for the jobs, and exit as run does");
    fields.add("after", after, "Start once this Slurm job has succeeded; the inputs need not exist yet");
    RerunOptions::declare(fields);
    fields.add("fail_fast", fail_fast, "Each worker starts no more tasks once one has failed");
  }
};

struct CleanOptions {
  bool deletes = false;

  void declare(Fields& fields) { fields.add("delete", deletes, "Also remove them"); }
};

Findings plan_campaign(const Call& call, const PlanOptions& options);
/// Collective.
Findings run_campaign(const Call& call, const RunOptions& options);
Findings submit_campaign(const Call& call, const SubmitOptions& options);
Findings cancel_campaign(const Call& call, const NoOptions& options);
Findings campaign_status(const Call& call, const NoOptions& options);
Findings summarize_campaign(const Call& call, const AdoptOptions& options);
/// The second input is the one whose results are sought.
Findings find_results(const Call& call, const NoOptions& options);
Findings clean_campaign(const Call& call, const CleanOptions& options);

}  // namespace tessera
