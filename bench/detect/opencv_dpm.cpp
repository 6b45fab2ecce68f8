// Times OpenCV's cascade on images that are already decoded, and prints one JSON object.
//   opencv-dpm MODEL.xml THREADS IMAGE...

#include <fmt/core.h>

#include <opencv2/dpm.hpp>

#include "base/timers.hpp"
#include "io/images/image_file.hpp"

int main(int argc, char** argv) try {
  using namespace tessera;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  cv::setNumThreads(std::stoi(arguments.at(1)));
  const auto detector = cv::dpm::DPMDetector::create({arguments.at(0)});
  double seconds = 0;
  std::size_t found = 0;
  for (const auto& path : std::span(arguments).subspan(2)) {
    auto image = io::read_image(path);
    cv::Mat pixels(static_cast<int>(image.layout.size.rows), static_cast<int>(image.layout.size.columns),
                   CV_8UC(image.layout.channels), image.bytes.data());
    std::vector<cv::dpm::DPMDetector::ObjectDetection> detections;
    const Stopwatch detecting;
    detector->detect(pixels, detections);
    seconds += detecting.seconds();
    found += detections.size();
  }
  fmt::print("{{\"version\": \"{}\", \"seconds\": {}, \"detections\": {}}}\n", CV_VERSION, seconds, found);
} catch (const std::exception& error) {
  std::fprintf(stderr, "opencv-dpm: %s\n", error.what());
  return 1;
}
