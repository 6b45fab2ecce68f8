#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tests/support/folder.hpp"
#include "tests/support/program.hpp"
#include "tests/support/result.hpp"

namespace tessera::test {

using Row = std::map<std::string, std::string>;

/// A test with a campaign file, whose output is `results` unless the test says otherwise.
class InCampaign : public InFolder {
 public:
  /// A small scene, as `stem`.hdr and `stem`.img.
  void add_scene(const std::string& stem, int seed = 0) const;
  /// An unmixing of `inputs`, which is a TOML value, followed by `more`.
  void write_campaign(const std::string& more, const std::string& inputs = "['archive/**/*.hdr']") const;

  [[nodiscard]] Finished call(const std::string& command, const Words& flags = {}, int ranks = 1) const;
  /// What the command prints under `--json`; it must exit with `code`.
  Json report(const std::string& command, const Words& flags = {}, int code = 0, int ranks = 1) const;
  /// What `plan` and `submit` both say as they refuse the campaign; they must leave no output behind.
  [[nodiscard]] std::string refusal() const;

  [[nodiscard]] std::vector<Row> table(const std::string& name = "summary.csv") const;
  /// Each `.h5` file below the output, by its path from there.
  [[nodiscard]] std::map<std::string, FileStamp> results() const;
  /// Claims, workers' files and temporary files.
  [[nodiscard]] std::vector<std::string> leftovers() const;

  std::string file = "campaign.toml";
  std::string output = "results";
};

Words column(const std::vector<Row>& rows, const std::string& name);

/// Throws if it does not come true within a few minutes.
void wait_until(const std::function<bool()>& holds);

/// A name with everything that a shell, Slurm or a spreadsheet might act on.
inline const std::string awkward_name = "=a b'c\"d$(touch pwned);e%j,f\ng\r\né";

/// `text` as a TOML string.
std::string toml_string(const std::string& text);

}  // namespace tessera::test
