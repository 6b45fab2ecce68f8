#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "campaign/claims.hpp"
#include "campaign/glob.hpp"
#include "campaign/journal.hpp"
#include "io/campaign/campaign_file.hpp"
#include "slurm/settings.hpp"
#include "tests/fuzz/targets.hpp"

namespace tessera::fuzz {
namespace {

/// A job with a parameter of each kind.
const std::vector<Job>& jobs() {
  using enum Parameter::Kind;
  static const std::vector<Job> jobs = [] {
    Job job;
    job.name = "job";
    job.input_names = {"CUBE", "MASK"};
    job.optional_inputs = 1;
    job.parameters = with_common_parameters(
        {{.name = "count", .kind = integer, .default_value = "auto", .min = 1, .words = {"auto"}, .takes_file = true},
         {.name = "repeat", .kind = integer, .default_value = "1", .min = 1, .max = 1e6},
         {.name = "rate", .kind = real},
         {.name = "rates", .kind = reals},
         {.name = "names", .kind = texts},
         {.name = "reduce", .kind = word, .default_value = "auto", .words = {"auto", "nccl", "mpi"}}});
    job.figures = {"error", "seconds.fit"};
    job.files_read = [](const Task& task) { return task.inputs; };
    return std::vector{job};
  }();
  return jobs;
}

}  // namespace

std::string tasks_of(const Path& campaign_file) {
  const auto glob = [](const Path& /*folder*/, const std::string& /*pattern*/, const Path& /*output*/) {
    return std::vector<std::string>{"a.hdr", "b/c.hdr"};
  };
  const auto read = io::read_campaign(campaign_file, {jobs(), glob}).campaign;
  require(!read.sources.empty() && !read.sweep.empty(), "the campaign has no task");
  const auto runs = read.study ? read.study->points.size() * read.study->repeats : 1;
  // More only take time.
  if (read.sources.size() * read.sweep.size() * runs > 200) return "many";
  std::string tasks;
  for (const auto& entry : campaign::expand(read)) {
    const auto result = campaign::result_of(read, entry);
    require(result.filename().native().size() <= 255, "a result's name is too long");
    require(result.native().starts_with(read.output.native()) &&
                std::ranges::count(result.native().substr(read.output.native().size()), '/') == 2,
            "a result lies outside the output");
    tasks += campaign::label_of(read, entry) + ": " + result.native() + "\n";
  }
  return tasks;
}

void campaign_file(const std::string& input, const Path& folder) { tasks_of(saved(folder / "campaign.toml", input)); }

void inputs_table(const std::string& input, const Path& folder) {
  saved(folder / "a.hdr", "");
  saved(folder / "inputs.csv", input);
  tasks_of(saved(folder / "campaign.toml", "job = 'job'\ninputs = 'inputs.csv'\noutput = 'results'"));
}

void glob_pattern(const std::string& input, const Path& folder) {
  // These would walk the machine's own files. No pattern with a null character gets past the campaign file.
  if (input.starts_with('/') || input.find("..") != std::string::npos || input.find('\0') != std::string::npos) return;
  if (!exists(folder / "x")) {
    for (const char* name : {"a.hdr", ".hidden", "x/b.hdr", "x/y [1]/c.hdr", "out/summary.csv"})
      saved(folder / name, "");
    create_directory_symlink(folder, folder / "x/circle");
  }
  const auto matches = campaign::glob(folder, input, folder / "out");
  if (matches.empty()) throw InputError("matches nothing");
  require(std::ranges::is_sorted(matches), "the matches are in no order");
  for (const auto& match : matches) require(exists(folder / match), "a match does not exist");
}

/// Numbers, sizes, lists and time limits, as they are typed after a flag or a key: one on each line.
void typed_values(const std::string& input, const Path& /*folder*/) {
  const auto lines = split_lines(input);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string typed(lines[i]);
    const auto& before = lines[i == 0 ? 0 : i - 1];
    require(typed == before || in_natural_order(typed, before) != in_natural_order(before, typed), "no strict order");
    if (i == 0) {
      require(slurm::limit_seconds(typed).value_or(0) >= 0, "a time limit is negative");
      continue;
    }
    const auto& table = jobs().front().parameters;
    const auto& parameter = table[(i - 1) % table.size()];
    const auto value = parse_value(parameter, {typed});
    // Sizes alone may be too large to be typed back exactly.
    if (const auto* size = std::get_if<Index>(&value); size != nullptr && *size > Index{1} << 53) continue;
    require(parse_value(parameter, {to_text(value)}) == value, "a value does not read back");
  }
}

/// A line that starts with `+` is given its right checksum, so that the fuzzer gets to the fields.
void journal(const std::string& input, const Path& folder) {
  std::string text;
  for (auto line : split(input, '\n')) {
    if (line.starts_with('+')) {
      line.remove_prefix(1);
      text += campaign::to_hex(campaign::hash_of(line)) + '\t';
    }
    text.append(line).push_back('\n');
  }
  const campaign::Store store(folder);
  saved(store.journals / "00/00", text);
  const campaign::Journal read(store);
  if (read.find(1) == nullptr) throw InputError("has no record of the task");
  require(text.find('\t' + read.summary(1) + '\n') != std::string::npos, "the summary is not that of a line");
}

/// The name of a claim's file, that of a failure's, and then the label of the output folder.
void queue_state(const std::string& input, const Path& folder) {
  auto lines = split(input, '\n');
  lines.resize(std::max<std::size_t>(lines.size(), 3));
  const auto as_name = [](std::string_view line) {
    std::string name(line.substr(0, 200));
    std::erase_if(name, [](char letter) { return letter == '/' || letter == '.' || letter == '\0'; });
    return name.empty() ? "_" : name;
  };
  const campaign::Store store(folder);
  remove_all(store.root);
  saved(store.claims / campaign::to_hex(1) / as_name(lines[0]), "");
  saved(store.failures / "00" / as_name(lines[1]), "");
  saved(store.root / "campaign", lines[2].data() == nullptr ? "" : lines[2].data());
  for (const auto& [task, worker] : campaign::read_claims(store)) {
    require(campaign::WorkerId::parse(worker.name())->name() == worker.name(), "a worker's name does not read back");
  }
  require(campaign::read_failures(store).size() <= 1, "one file makes two failures");
  campaign::Campaign owner;
  owner.folder = owner.output = folder;
  owner.file = saved(folder / "campaign.toml", "");
  campaign::open_store(owner);
}

}  // namespace tessera::fuzz
