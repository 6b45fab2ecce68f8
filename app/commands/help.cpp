#include "app/commands/help.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "jobs/cube_job.hpp"

namespace tessera {
namespace {

/// Where it can, each uses a file that another one makes.
constexpr std::string_view examples[] = {
    "synth -o scene.hdr --lines 256 --samples 256 --materials 6 --patch-size 40",
    "unmix scene.hdr -o unmixed.h5",
    "pool north.hdr south.hdr -o pooled.h5 --endmembers 12",
    "transform scene.hdr -o components.h5 --method pca --components 10",
    "anomalies scene.hdr -o anomalies.h5",
    "targets scene.hdr -o targets.h5 --spectra minerals.csv --pick 'alunite*'",
    "cover scene.hdr -o cover.h5 --library library.csv",
    "plumes radiance.nc -o plumes.h5 --absorption ch4.txt",
    "stereo left.png right.png -o depth.h5 --calibration calib.txt",
    "detect photos -o found.h5 --model sign.h5",
    "detect-train photos -o sign.h5 --annotations boxes.json --class sign",
    "prefilter-train photos -o prefilter.h5 --model models",
    "tune photos -o tuned.h5 --model models --prefilter prefilter.h5 --annotations boxes.json",
    "landmarks interview.mp4 -o faces.h5 --model face-model.h5",
    "landmarks-train 300W -o face-model.h5",
    "expression-train expressions -o expressions.h5 --model face-model.h5",
    "classify photos -o labels.h5 --model classes.h5",
    "classify-train classes -o classes.h5",
    "falls walk.csv -o events.h5 --model falls.h5",
    "falls-train recordings -o falls.h5 --test-subjects SA01 SA02",
    "ipu left.png right.png -o cycles.h5 --core configs/ipu/chosen.toml",
    "mcu walk.csv -o board.h5 --model falls.h5 --target configs/mcu/sensortile.toml",
    "plan archive.toml",
    "run archive.toml",
    "submit archive.toml --dry-run",
    "cancel archive.toml",
    "status archive.toml",
    "summarize archive.toml",
    "find archive.toml scenes/north.hdr",
    "clean archive.toml",
    "info scene.hdr --scan",
    "export unmixed.h5 -o abundances.tif",
    "report unmixed.h5 -o unmixed.html",
    "doctor results"};

std::string example_named(const std::string& name) {
  const auto found =
      std::ranges::find_if(examples, [&](std::string_view example) { return example.starts_with(name + " "); });
  return found == std::end(examples) ? "" : fmt::format("tessera {}", *found);
}

/// Moves the `shared` flags out of `all`, if it has every one of them.
std::vector<Parameter> take_flags(std::vector<Parameter>& all, std::vector<Parameter> shared) {
  auto rest = all;
  for (const auto& flag : shared) {
    if (std::erase_if(rest, [&](const Parameter& other) { return other.name == flag.name; }) == 0) return {};
  }
  all = std::move(rest);
  return shared;
}

std::size_t page_width() {
  constexpr std::size_t min_width = 60;
  constexpr std::size_t max_width = 120;
  winsize terminal{};
  const bool is_known = ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 0;
  return is_known ? std::clamp<std::size_t>(terminal.ws_col - 1, min_width, max_width) : max_width;
}

/// `term`, and from the column `indent` on the wrapped `text`. After a term that is too long, it begins on a new line.
std::string help_entry(const std::string& term, const std::string& text, std::size_t indent) {
  const auto width = page_width();
  std::string lines;
  auto line = term;
  const auto end_line = [&] { lines += std::exchange(line, "") + "\n"; };
  if (!term.empty() && term.size() + 2 > indent) end_line();
  for (const auto word : split(text, ' ')) {
    if (line.size() > indent && line.size() + 1 + word.size() > width) end_line();
    line.resize(line.size() > indent ? line.size() + 1 : indent, ' ');
    line += word;
  }
  end_line();
  return lines;
}

constexpr std::size_t flag_indent = 30;

std::string flag_entries(const std::vector<Parameter>& flags) {
  std::string text;
  for (const auto& flag : flags) {
    const auto syntax = flag.syntax();
    text += help_entry("  " + flag.flag() + (syntax.empty() ? "" : " " + syntax),
                       flag.help + (flag.default_value.empty() ? "" : ". Default: " + flag.default_value), flag_indent);
  }
  return text;
}

}  // namespace

std::string usage_of(const Command& command) {
  auto usage = "tessera " + command.name;
  for (auto left = command.input_names.size(); auto input : command.input_names) {
    if (left == 1 && command.last_input_repeats) input += "...";
    usage += left-- <= command.optional_inputs ? " [" + input + "]" : " " + input;
  }
  return command.takes_output ? usage + " -o FILE" : usage;
}

std::string example_of(const Command& command) { return example_named(command.name); }

FlagGroups::FlagGroups(const Command& command)
    : own(command.parameters),
      of_a_cube(take_flags(own, parameters_of<CubeInput>())),
      of_every_job(take_flags(own, with_common_parameters({}))) {}

std::string program_help(const std::vector<Command>& commands) {
  constexpr std::size_t indent = 20;
  auto text = help_entry("", "Tessera runs imaging workloads on a laptop, under mpirun or through Slurm.", 0) +
              "\nUsage: tessera COMMAND [INPUT...] [OPTIONS]\n";
  std::vector<std::string> groups;
  for (const auto& command : commands) {
    if (std::ranges::count(groups, command.group) == 0) groups.push_back(command.group);
  }
  for (const auto& group : groups) {
    text += "\n" + group + ":\n";
    for (const auto& command : commands) {
      if (command.group == group) text += help_entry("  " + command.name, command.help, indent);
    }
  }
  text += "\nA first run, which needs no data:\n";
  for (const char* name : {"synth", "unmix", "report"}) text += "  " + example_named(name) + "\n";
  return text + "\n" +
         help_entry("", "tessera COMMAND --help gives an example and the options, and tessera --version the release.",
                    0);
}

std::string command_help(const Command& command) {
  auto text = help_entry("", command.help + ".", 0) + fmt::format("\nUsage:   {} [OPTIONS]\n", usage_of(command));
  if (const auto example = example_of(command); !example.empty()) text += "Example: " + example + "\n";
  text += "\nOptions:\n";
  if (command.takes_output) text += help_entry("  -o, --output FILE", "The file to write", flag_indent);
  const FlagGroups flags(command);
  text += flag_entries(flags.own);
  if (!flags.of_a_cube.empty()) text += "\nReading a cube:\n" + flag_entries(flags.of_a_cube);
  if (!flags.of_every_job.empty()) text += "\nEvery job:\n" + flag_entries(flags.of_every_job);
  return text;
}

}  // namespace tessera
