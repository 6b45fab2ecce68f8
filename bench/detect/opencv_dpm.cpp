// Runs OpenCV's cascade on image files, and prints its time and its detections as one JSON object.
//   opencv-dpm MODEL.xml THREADS IMAGE...
// Each thread takes whole images, which is faster than OpenCV's own threads within an image.

#include <fmt/format.h>

#include <atomic>
#include <opencv2/dpm.hpp>
#include <thread>

#include "base/timers.hpp"
#include "io/images/image_file.hpp"

int main(int argc, char** argv) try {
  using namespace tessera;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto paths = std::span(arguments).subspan(2);
  cv::setNumThreads(1);
  std::vector<cv::Ptr<cv::dpm::DPMDetector>> detectors(std::stoi(arguments.at(1)));
  for (auto& detector : detectors) detector = cv::dpm::DPMDetector::create({arguments.at(0)});

  std::vector<std::vector<cv::dpm::DPMDetector::ObjectDetection>> found(paths.size());
  std::atomic<std::size_t> next = 0;
  const auto search = [&](cv::dpm::DPMDetector& detector) {
    for (std::size_t i = next++; i < paths.size(); i = next++) {
      auto image = io::read_image(paths[i]);
      cv::Mat pixels(static_cast<int>(image.layout.size.rows), static_cast<int>(image.layout.size.columns),
                     CV_8UC(image.layout.channels), image.bytes.data());
      detector.detect(pixels, found[i]);
    }
  };
  const Stopwatch detecting;
  std::vector<std::thread> threads;
  for (const auto& detector : detectors) threads.emplace_back(search, std::ref(*detector));
  for (auto& thread : threads) thread.join();
  const double seconds = detecting.seconds();

  std::vector<std::string> rows;
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const auto& [box, score, model] : found[i])
      rows.push_back(fmt::format("[{}, {}, {}, {}, {}, {}]", i, score, box.x, box.y, box.width, box.height));
  }
  fmt::print("{{\"version\": \"{}\", \"seconds\": {}, \"detections\": [{}]}}\n", CV_VERSION, seconds,
             fmt::join(rows, ", "));
} catch (const std::exception& error) {
  std::fprintf(stderr, "opencv-dpm: %s\n", error.what());
  return 1;
}
