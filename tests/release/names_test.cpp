#include <fmt/format.h>

#include <set>

#include "app/manual/manual.hpp"
#include "base/text.hpp"
#include "campaign/select.hpp"
#include "slurm/settings.hpp"
#include "team/node.hpp"
#include "tests/release/attributes.hpp"
#include "tests/release/sample_inputs.hpp"

namespace tessera::test {
namespace {

/// The names that users may rely on, by a heading such as "flags of unmix".
class PublicNames : public AtTheShell {
 public:
  void add_fields(const std::string& heading, const Json& value, const std::string& path = "") {
    if (!path.empty()) names[heading].insert(replaced(path, " ", "+"));
    // The keys of these come from the input, or are listed under another heading.
    const std::set<std::string> others = {"arrays", "best", "cycles_by_function", "parameters", "summary"};
    if (!value.is_structured() || others.contains(path)) return;
    for (const auto& [key, inner] : value.items()) {
      add_fields(heading, inner, value.is_array() ? path : path.empty() ? key : path + "." + key);
    }
  }

  void add_parameters(const std::string& heading, const std::vector<Parameter>& table, bool as_flags) {
    for (const auto& parameter : table) {
      const auto name = as_flags ? parameter.flag() : parameter.name;
      names[heading].insert(name);
      for (const auto& word : parameter.words) names[heading].insert(fmt::format("{}={}", name, word));
    }
  }

  void add_tables() {
    for (const auto& command : all_commands()) {
      names["commands"].insert(command.name);
      add_parameters("flags of " + command.name, command.parameters, true);
      const auto* job = manual::job_of(command);
      if (job == nullptr) continue;
      for (const auto& input : job->input_names) names["inputs of " + job->name].insert(input);
      for (const auto& figure : campaign::figure_names(*job)) names["figures of " + job->name].insert(figure);
    }
    add_parameters("keys of [slurm]", parameters_of<slurm::Settings>(), false);
    for (const auto& [name, text] : slurm::built_in_profiles()) names["profiles"].insert(name);
  }

  void add_run(std::string_view line, int code = 0) {
    const auto summary = type(line, code);
    const std::string job = summary.at("job");
    add_fields("fields of " + job, summary);
    const Result result(summary.at("result").get<std::string>());
    for (const auto& name : result.names()) names["datasets of " + job].insert(name);
    for (const auto& name : attribute_names(summary.at("result"))) names["attributes of " + job].insert(name);
  }

  void add_command(const std::string& line, int code = 0) {
    add_fields("fields of " + line.substr(0, line.find(' ')), type(line, code));
  }

  void add_columns(const Path& table) {
    const auto text = contents_of(table);
    for (const auto name : split(split_lines(text).at(0), ','))
      names["columns of " + table.filename().string()].insert(replaced(std::string(name), " ", "+"));
  }

  void add_jobs() {
    for (const auto line : job_lines) {
      if (!line.starts_with("mcu") || has_module("mcu")) add_run(line);
    }
    write("placed.hdr",
          contents_of("scene.hdr") + "map info = {UTM, 1, 1, 500000, 4000000, 30, 30, 11, North, WGS-84}\n");
    copy_file(folder / "scene.img", "placed.img");
    std::string spectra = "soil,water\n";
    for (int band = 0; band < 24; ++band) spectra += fmt::format("0.{},0.{}\n", 30 + band, 40 - band);
    write("named.csv", spectra);
    add_run("unmix placed.hdr -o placed.h5 --endmembers named.csv");
    write("broken/0.png", contents_of("left.png"));
    write("broken/1.png", contents_of("left.png").substr(0, 100));
    write("broken/0.csv", contents_of("walk.csv"));
    write("broken/1.csv", "no recording\n");
    for (const auto* line :
         {"stereo broken right", "detect broken --model VOC2007", "falls broken --model falls-train.h5",
          "landmarks broken --model landmarks-train.h5", "classify broken --model classify-train.h5"}) {
      add_run(line + std::string(" -o broken.h5 --overwrite"), 3);
    }
    for (const auto* input : {"scene.hdr --scan", "unmix.h5", "left.png", "left"})
      add_command(std::string("info ") + input);
    add_command("doctor");
  }

  /// These files use every key of a campaign, and so pin them.
  void add_campaigns() {
    copy(source_folder() / "tests/release/campaigns", ".");
    write("archive/damaged.hdr", "ENVI\n");
    add_command("plan search.toml");
    add_command("submit search.toml --dry-run");
    for (const auto* command : {"run", "status", "summarize"}) {
      add_command(command + std::string(" search.toml"));
      add_command(command + std::string(" failing.toml"), command == std::string("status") ? 0 : 3);
    }
    add_command("run study.toml");
    for (const auto* study : {"nodes", "gpus"}) add_command(fmt::format("plan {}.toml", study));
    for (const auto* table : {"search/summary.csv", "search/selection.csv", "study/scaling.csv"}) add_columns(table);
    add_fields("fields of best.json", Json::parse(contents_of("search/best.json")));
  }

  [[nodiscard]] std::string listing() const {
    std::string text;
    for (const auto& [heading, own] : names) text += fmt::format("{}: {}\n", heading, fmt::join(own, " "));
    return text;
  }

  std::map<std::string, std::set<std::string>> names;
};

TEST_F(PublicNames, NoneIsRemovedOrRenamed) {
  write_sample_inputs();
  add_tables();
  add_jobs();
  add_campaigns();
  // How a release records its names and its sample results.
  if (const Path kept = environment("TESSERA_KEEP_SAMPLES"); !kept.empty()) {
    write("public-names.txt", listing());
    copy(folder, kept, std::filesystem::copy_options::recursive);
  }

  const auto pinned = contents_of(source_folder() / "tests/release/public-names.txt");
  ASSERT_THAT(pinned, HasSubstr("commands: "));
  for (const auto line : split_lines(trim(pinned))) {
    const std::string heading(line.substr(0, line.find(": ")));
    if (!has_module("mcu") && heading.ends_with(" of mcu") && !names.contains(heading)) continue;
    for (const auto name : split(line.substr(heading.size() + 2), ' ')) {
      EXPECT_TRUE(names[heading].contains(std::string(name))) << name << " is gone from the " << heading;
    }
  }
}

TEST(Manual, GeneratedFilesAreCurrent) {
  for (const auto& [name, text] : manual::generated_files()) {
    EXPECT_TRUE(contents_of(source_folder() / "docs" / name) == text)
        << "docs/" << name << " is out of date; run: cmake --build build --target manual";
  }
}

}  // namespace
}  // namespace tessera::test
