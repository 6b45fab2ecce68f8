#include "tests/nn/training_data.hpp"

#include <fmt/core.h>

#include <cmath>
#include <random>

#include "tests/support/images.hpp"

namespace tessera::test {

std::string recording_csv(unsigned seed, bool falls) {
  std::mt19937 random(seed);
  std::normal_distribution<double> shake(0, 0.05);
  std::string text = "time,ax,ay,az,label\n";
  for (int sample = 0; sample < 1000; ++sample) {
    const int label = !falls || sample < 440 || sample >= 540 ? 0 : sample < 500 ? 1 : 2;
    const double x = shake(random) + (label == 2 ? 3 * std::sin(sample) : 0);
    const bool lies = falls && sample >= 520;
    const double y = shake(random) - (lies ? 0 : label == 1 ? 0.3 : 1);
    const double z = shake(random) + (lies ? 1 : 0);
    text += fmt::format("{:.2f},{:.4f},{:.4f},{:.4f},{}\n", sample / 100.0, x, y, z, label);
  }
  return text;
}

Words WithTrainingData::falls_training() {
  for (unsigned subject = 0; subject < 4; ++subject) {
    for (unsigned trial = 0; trial < 3; ++trial) {
      const auto name = fmt::format("wearers/s{}/{}.csv", subject, trial);
      if (!exists(folder / name)) write(name, recording_csv(10 * subject + trial, trial > 0));
    }
  }
  return {"falls-train", at("wearers"), "--units", "12", "--window", "40", "--batch", "24", "--test-subjects", "s3"};
}

void WithTrainingData::write_pictures(const std::string& set, const std::string& kind, int count, unsigned seed) {
  std::mt19937 random(seed);
  for (int number = 0; number < count; ++number) {
    const ImageSize size{50 + number, 70 - number};
    std::vector<std::uint8_t> levels;
    for (Index y = 0; y < size.rows; ++y) {
      for (Index x = 0; x < size.columns; ++x) {
        const Index across = (y + number) / 6 % 2;
        const Index down = (x + number) / 6 % 2;
        const Index stripe = kind == "rows" ? across : kind == "columns" ? down : kind == "checks" ? across ^ down : 0;
        levels.push_back(40 + 120 * stripe + random() % 60);
      }
    }
    write(fmt::format("{}/{}/{}.pgm", set, kind, number), as_pnm(grey_image(size, levels)));
  }
}

Words WithTrainingData::classify_training() {
  if (!exists(folder / "known")) {
    for (const char* kind : {"rows", "columns", "checks"}) write_pictures("known", kind, 12, 1);
  }
  return {"classify-train", at("known"), "--side", "48", "--hidden", "16", "--batch", "9", "--validation", "0.25"};
}

}  // namespace tessera::test
