// Times a model on inputs that are in host memory already, as its peers get them. It takes them in the batches that the
// job does, twice, and prints the seconds of the second pass. OUTPUT gets that pass's answers as raw float32.
//   tessera-inference-bench landmarks MODEL FACES OUTPUT    FACES as for dlib-shapes; gives (face, point, xy)
//   tessera-inference-bench falls MODEL SIGNALS OUTPUT      float32 (recording, 60,000 samples, axis); gives (window,
//   class) tessera-inference-bench classify MODEL PIXELS OUTPUT    bytes (image, y, x, channel); gives the hidden layer

#include <fmt/core.h>

#include <functional>

#include "app/process.hpp"
#include "bench/landmarks/face_list.hpp"
#include "faces/fitter.hpp"
#include "io/faces/model_file.hpp"
#include "io/networks/model_file.hpp"
#include "nn/fall_detector.hpp"
#include "nn/image_classifier.hpp"

namespace tessera {
namespace {

/// Runs the items from `first` on, appends their answers, and returns the seconds that count.
using RunBatch = std::function<double(Index first, Index count, std::vector<float>& answers)>;

void time_passes(Index items, Index batch, const RunBatch& run, const Path& output) {
  std::vector<float> answers;
  double seconds = 0;
  for (int pass = 0; pass < 2; ++pass) {
    answers.clear();
    seconds = 0;
    for (Index first = 0; first < items; first += batch) seconds += run(first, std::min(batch, items - first), answers);
  }
  File::open_output(output).write(0, std::as_bytes(std::span(answers)));
  fmt::print("{}\n", seconds);
}

template <class T>
std::vector<std::vector<T>> read_items(const Path& path, Index values_each) {
  const auto file = File::open_input(path);
  std::vector items(file.size() / bytes_of<T>(values_each), std::vector<T>(values_each));
  for (Index i = 0; i < std::ssize(items); ++i)
    file.read(i * bytes_of<T>(values_each), std::as_writable_bytes(std::span(items[i])));
  return items;
}

void time_landmarks(engine::Context& context, const Path& model, const Path& input, const Path& output) {
  faces::Fitter fitter(context.device(), io::read_face_model(model));
  const auto listed = read_face_list(input);
  std::vector<faces::Face> starts;
  for (const auto& [image, points] : listed) {
    const faces::Box box{points.at(0).x, points.at(0).y, points.at(1).x, points.at(1).y};
    starts.push_back({&image, registered(shape_in(box))});
  }
  const auto run = [&](Index first, Index count, std::vector<float>& answers) {
    const Stopwatch fitting;
    const auto fitted = fitter.fit(std::span(starts).subspan(first, count), faces::Method::drmf);
    const double seconds = fitting.seconds();
    for (const auto& face : fitted) {
      for (const auto [x, y] : face.points) answers.insert(answers.end(), {x, y});
    }
    return seconds;
  };
  time_passes(std::ssize(starts), fitter.best_batch(), run, output);
}

void time_falls(engine::Context& context, const Path& model, const Path& input, const Path& output) {
  constexpr Index samples = 60'000;
  nn::FallDetector detector(context);
  detector.load(io::read_lstm(model));
  const auto memory = detector.take_memory(context.budget());
  std::vector<nn::Recording> recordings;
  for (auto& signal : read_items<float>(input, samples * nn::axes)) recordings.push_back({std::move(signal), {}});
  const auto run = [&](Index first, Index count, std::vector<float>& answers) {
    detector.network_seconds = 0;
    for (const auto& findings : detector.detect(std::span(recordings).subspan(first, count), {}))
      answers.insert(answers.end(), findings.probabilities.begin(), findings.probabilities.end());
    return detector.network_seconds;
  };
  time_passes(std::ssize(recordings), divide_up(nn::FallDetector::best_batch_samples(), samples), run, output);
}

void time_classify(engine::Context& context, const Path& model, const Path& input, const Path& output) {
  nn::ImageClassifier classifier(context);
  classifier.load(io::read_classifier(model), 1, 0);
  const auto memory = classifier.take_memory(context.budget());
  std::vector<nn::CnnInput> inputs;
  for (auto& pixels : read_items<std::uint8_t>(input, classifier.model().network.shape.values_at(0)))
    inputs.push_back({std::move(pixels)});
  const auto run = [&](Index first, Index count, std::vector<float>& answers) {
    const Stopwatch network;
    const auto hidden = classifier.hidden(std::span(inputs).subspan(first, count));
    const double seconds = network.seconds();
    answers.insert(answers.end(), hidden.begin(), hidden.end());
    return seconds;
  };
  time_passes(std::ssize(inputs), classifier.best_batch(), run, output);
}

}  // namespace
}  // namespace tessera

int main(int argc, char** argv) try {
  using namespace tessera;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  prepare_process();
  auto team = Team::launch({});
  engine::Context context(team);
  context.begin_task({});
  const auto& job = arguments.at(0);
  const auto time = job == "landmarks" ? time_landmarks : job == "falls" ? time_falls : time_classify;
  time(context, arguments.at(1), arguments.at(2), arguments.at(3));
} catch (const std::exception& error) {
  std::fprintf(stderr, "tessera-inference-bench: %s\n", error.what());
  return 1;
}
