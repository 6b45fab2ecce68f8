#include "tests/campaign/campaign.hpp"

#include <thread>

#include "base/timers.hpp"
#include "io/tables/delimited.hpp"

namespace tessera::test {

void InCampaign::add_scene(const std::string& stem, int seed) const {
  create_directories(folder_of(at(stem)));
  succeed({"synth", "-o", at(stem + ".hdr"), "--lines", "32", "--samples", "32", "--bands", "24", "--materials", "4",
           "--seed", std::to_string(seed), "--overwrite"});
  remove(Path(at(stem + ".truth.h5")));
}

void InCampaign::write_campaign(const std::string& more, const std::string& inputs) const {
  write(file, "job = 'unmix'\ninputs = " + inputs + "\noutput = " + toml_string(output) + "\n" + more);
}

Finished InCampaign::call(const std::string& command, const Words& flags, int ranks) const {
  return tessera(Words{command, at(file)} + flags, ranks);
}

Json InCampaign::report(const std::string& command, const Words& flags, int code, int ranks) const {
  const auto finished = call(command, flags + Words{"--json"}, ranks);
  EXPECT_EQ(finished.code, code) << finished.err;
  return Json::parse(finished.out);
}

std::string InCampaign::refusal() const {
  const auto planned = call("plan");
  const auto submitted = call("submit", {"--dry-run"});
  EXPECT_EQ(planned.code, 2) << planned.out;
  EXPECT_EQ(submitted.code, 2);
  EXPECT_EQ(planned.err, submitted.err);
  EXPECT_FALSE(stamp_of(folder / output / ".tessera").exists());
  return planned.err;
}

std::vector<Row> InCampaign::table(const std::string& name) const {
  const auto lines = io::parse_delimited(contents_of(folder / output / name), ',');
  const auto& headings = lines.at(0).cells;
  std::vector<Row> rows;
  for (const auto& line : std::span(lines).subspan(1)) {
    auto& row = rows.emplace_back();
    for (std::size_t i = 0; i < headings.size(); ++i) row[headings[i]] = i < line.cells.size() ? line.cells[i] : "";
    EXPECT_EQ(row.size(), headings.size()) << "two columns have one name";
  }
  return rows;
}

std::map<std::string, FileStamp> InCampaign::results() const {
  std::map<std::string, FileStamp> found;
  for (const auto& shard : names_in(folder / output)) {
    for (const auto& name : names_in(folder / output / shard)) {
      if (name.ends_with(".h5")) found[Path(shard) / name] = stamp_of(folder / output / shard / name);
    }
  }
  return found;
}

std::vector<std::string> InCampaign::leftovers() const {
  auto found = names_in(folder / output / ".tessera/claims") + names_in(folder / output / ".tessera/workers");
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder / output)) {
    const std::string name = entry.path().filename();
    if ((name.starts_with('.') && name != ".tessera") || name.ends_with(".exit")) found.push_back(entry.path());
  }
  return found;
}

Words column(const std::vector<Row>& rows, const std::string& name) {
  Words cells;
  for (const auto& row : rows) cells.push_back(row.at(name));
  return cells;
}

void wait_until(const std::function<bool()>& holds) {
  for (const Stopwatch waiting; !holds(); std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    if (waiting.seconds() > 180) throw SystemError("what the test waits for never happened");
  }
}

std::string toml_string(const std::string& text) { return to_text(Json(text)); }

}  // namespace tessera::test
