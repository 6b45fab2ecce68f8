// Times the matching of a batch that is in device memory already, and prints one JSON object.
//   tessera-stereo-bench LEFT RIGHT FRAMES RUNS [PARAMETER=VALUE ...]

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "jobs/stereo/options.hpp"
#include "team/team.hpp"

namespace tessera {
namespace {

Parameters parameters_from(std::span<const std::string> settings) {
  const auto table = parameters_of<StereoOptions>();
  Parameters parameters(table);
  for (const auto& setting : settings) {
    const auto parts = split(setting, '=');
    const auto row = std::ranges::find(table, parts.front(), &Parameter::name);
    if (row == table.end() || parts.size() != 2) throw InputError(setting + " is not PARAMETER=VALUE");
    parameters.set(row->name, parse_value(*row, {std::string(parts.back())}));
  }
  return parameters;
}

void time_batches(const std::vector<std::string>& arguments) {
  if (arguments.size() < 4) throw InputError("needs LEFT RIGHT FRAMES RUNS [PARAMETER=VALUE ...]");
  const auto options = options_from<StereoOptions>(parameters_from(std::span(arguments).subspan(4)));
  const Index frames = parse_integer(arguments[2]).value();
  const Recording recording({arguments[0], arguments[1]}, options.layout,
                            [](const Path& input) { return io::find_frames(input); });
  const auto work = options.request(recording.side()).work;
  std::vector<std::uint8_t> grey(frames * stereo::Pairs::bytes_per_pair(work.raw_size));
  const stereo::Pairs on_host{grey.data(), work.raw_size, frames};
  const auto pixels = static_cast<std::size_t>(work.raw_size.pixels());
  PairReader reader(recording, 0, 1);
  for (Index frame = 0; frame < frames; ++frame) {
    reader.read(frame % recording.frames(), {on_host.image(frame, 0), pixels}, {on_host.image(frame, 1), pixels});
    on_host.is_readable(frame) = 1;
  }

  const auto team = Team::launch({});
  engine::Device device(team.placement());
  engine::Buffer<std::uint8_t> pairs("bench::pairs");
  engine::Buffer<std::byte> results("bench::maps");
  pairs.upload(device, grey);
  const auto maps = work.maps_in(results.reserve(work.maps_bytes(frames)), frames);
  stereo::Matcher matcher(device);
  matcher.prepare(work, frames, device.threads());

  constexpr Index warm_ups = 2;
  std::vector<double> milliseconds;
  for (Index run = -warm_ups; run < parse_integer(arguments[3]).value(); ++run) {
    matcher.match({pairs.data(), work.raw_size, frames}, maps);
    const double seconds = device.take_timed_seconds();
    if (run >= 0) milliseconds.push_back(1e3 * seconds / static_cast<double>(frames));
  }
  fmt::print(R"({{"backend": "{}", "device": "{}", "threads": {}, "ms_per_frame": [{:.5f}]}})"
             "\n",
             engine::Device::backend(), device.name(), device.threads(), fmt::join(milliseconds, ", "));
}

}  // namespace
}  // namespace tessera

int main(int argc, char** argv) try {
  tessera::time_batches({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "tessera-stereo-bench: %s\n", error.what());
  return 1;
}
