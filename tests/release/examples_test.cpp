#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "team/node.hpp"
#include "tests/release/sample_inputs.hpp"

namespace tessera::test {
namespace {

/// Goes before a page's commands. It makes the long ones short, and leaves every word of theirs in place.
constexpr std::string_view shortcuts = R"(set -eu
start=$PWD
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
tessera() {
  case "$*" in
    'submit '*--wait*) command tessera "${@/--wait/--dry-run}"; [[ $2 == configs/* ]] || command tessera run "$2" ;;
    'submit '*) command tessera "$@" --dry-run ;;
    'run configs/'*) command tessera plan "${@:2}" ;;  # each job's own tests run these
    'synth '*) command tessera "$@" --lines 24 --samples 24 ;;
    'falls-train '* | 'classify-train '*) command tessera "$@" --epochs 1 ;;
    'detect-train '*) command tessera "$@" --rounds 1 --examples 200 ;;
    'landmarks-train '*) command tessera "$@" --perturbations 2 ;;
    *) command tessera "$@" ;;
  esac
}
build/tessera() { tessera "$@"; }
build-cuda/tessera() { tessera "$@"; }
sed -i 's/^\(lines\|samples\) = .*/\1 = 24/' configs/scenes.toml
)";

constexpr std::string_view one_scene = "tessera synth -o scene.hdr\n";
constexpr std::string_view one_campaign =
    "for name in archive campaign next sweep; do\n"
    "  sed \"s,results/archive,results/$name,; s,results/scenes,archive,\" configs/archive.toml >$name.toml\n"
    "done\n";

constexpr std::string_view listed_pairs =
    "for name in $(grep -oh 'stereo/[^,]*' configs/*.csv); do install -D left.png configs/$name; done\n";

/// What a page takes for granted, besides the sample inputs.
const std::map<std::string, std::string> given = {
    {"README", fmt::format("{}{}", one_scene, one_campaign)},
    {"archives",
     "for scene in archive/*/*.hdr; do echo 'map info = {UTM, 1, 1, 4e5, 58e5, 30, 30, 33, North, WGS-84}' >>$scene; "
     "done\n"},
    {"cover", fmt::format("{}tessera export scene.truth.h5 -o library.csv\n", one_scene)},
    {"export", fmt::format("{}{}tessera unmix scene.hdr -o unmixed.h5 --write-cube\n"
                           "tessera stereo left right -o depth.h5 --calibration calib.txt\n",
                           one_scene, one_campaign)},
    {"faces", "ffmpeg -i photos/%d.png interview.mp4\n"},
    {"images", "ffmpeg -i left.png photo.jpg; cp -r left frames; ffmpeg -i left/%06d.png drive.mkv\n"},
    {"ipu", std::string(listed_pairs)},
    {"mcu", "tessera falls-train sisfall -o falls.h5 --units 8 --window 40\n"},
    {"results", fmt::format("{}tessera unmix scene.hdr -o unmixed.h5\n", one_scene)},
    {"running", std::string(one_scene)},
    {"scaling", "command tessera run configs/scenes.toml\n"},
    {"slurm", std::string(one_campaign)},
    {"stereo",
     fmt::format("{}ffmpeg -i left.png -i right.png -filter_complex hstack -c:v ffv1 both.mkv\n", listed_pairs)}};

/// Commands that build, install or test, and so cannot be run by a test.
bool is_set_up(std::string_view line) {
  constexpr std::string_view tools[] = {"./bootstrap", "cmake ", "ctest ", "cpack ", "sudo ",
                                        "module ",     "srun ",  ".ci/",   "pip "};
  return std::ranges::any_of(tools, [&](auto tool) { return line.find(tool) < line.find('#'); });
}

/// A shell script of the page's examples: its commands, its Python, and a plan of each campaign that it gives whole.
std::string examples_of(const std::string& page) {
  std::string script;
  std::string_view language;
  std::string block;
  for (const auto line : split_lines(page)) {
    if (!line.starts_with("```")) {
      if (language != "sh" || !is_set_up(line)) block.append(line).append("\n");
      continue;
    }
    if (language == "sh" && !block.empty()) script += block + "cd \"$start\"\n";
    // The Python package's own tests run the pages that use it.
    if (language == "python" && page.find("import tessera") == std::string::npos)
      script += fmt::format("{} <<'END'\n{}END\n", TESSERA_PYTHON, block);
    if (language == "toml" && block.find("job = ") != std::string::npos) {
      const auto name = block.starts_with("# ") ? block.substr(2, block.find('\n') - 2) : "example.toml";
      script += fmt::format("cat >{} <<'END'\n{}END\n", name, block);
      if (name == "example.toml") script += "tessera plan example.toml\n";
    }
    language = line.substr(3);
    block.clear();
  }
  return script;
}

Path page_file(const std::string& name) { return source_folder() / (name == "README" ? "" : "docs") / (name + ".md"); }

std::vector<std::string> pages_with_examples() {
  std::vector<std::string> pages = {"README"};
  for (const Path file : names_in(source_folder() / "docs")) {
    // The tutorials have tests of their own.
    if (file.has_parent_path() || file.extension() != ".md") continue;
    if (!examples_of(contents_of(page_file(file.stem()))).empty()) pages.push_back(file.stem());
  }
  std::ranges::sort(pages);
  return pages;
}

class ExamplesOfThePage : public AtTheShell, public ::testing::WithParamInterface<std::string> {};

TEST_P(ExamplesOfThePage, Run) {
  const bool has_all = has_module("gdal") && has_module("video") && has_module("mcu") &&
                       Process(Words{"sh", "-c", "command -v ffmpeg && command -v gdalinfo"}).wait().code == 0;
  if (!has_all && environment("CI").empty()) GTEST_SKIP() << "the examples need every module, ffmpeg and gdalinfo";
  write_sample_inputs();
  const auto script = fmt::format("{}{}set -x\n{}", shortcuts, given.contains(GetParam()) ? given.at(GetParam()) : "",
                                  examples_of(contents_of(page_file(GetParam()))));
  const auto path = Path(program()).parent_path().string() + ":" + environment("PATH");
  const auto finished = Process(Words{"bash", "-c", script}, {{"PATH", path}}).wait();
  EXPECT_EQ(finished.code, 0) << finished.err.substr(finished.err.rfind("\n+ ") + 1);
}

INSTANTIATE_TEST_SUITE_P(Manual, ExamplesOfThePage, ::testing::ValuesIn(pages_with_examples()),
                         [](const auto& page) { return replaced(page.param, "-", "_"); });

}  // namespace
}  // namespace tessera::test
