// Trains dlib's shape predictor with its default settings, or times it on images that are already decoded.
//   dlib-shapes train FACES MODEL THREADS
//   dlib-shapes fit FACES MODEL THREADS
// A line of FACES has an image's path, a tab, and a box, followed for training by the points. Pixels count from 0.
// `fit` prints one JSON object with the seconds and the points.

#include <dlib/array2d.h>
#include <dlib/image_processing/shape_predictor_trainer.h>
#include <dlib/revision.h>
#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "base/timers.hpp"
#include "faces/grey_image.hpp"
#include "io/images/image_file.hpp"

namespace {

struct Faces {
  explicit Faces(const std::string& path) {
    std::ifstream file(path);
    for (std::string name, rest; std::getline(file, name, '\t') && std::getline(file, rest);) {
      const auto grey = tessera::faces::to_grey_image(tessera::io::read_image(name));
      std::ranges::copy(grey.pixels, images.emplace_back(grey.size.rows, grey.size.columns).begin());
      std::istringstream numbers(rest);
      std::vector<dlib::point> points;
      for (double x = 0, y = 0; numbers >> x >> y;) points.emplace_back(std::lround(x), std::lround(y));
      shapes.push_back({{{points.at(0), points.at(1)}, {points.begin() + 2, points.end()}}});
    }
  }

  std::vector<dlib::array2d<unsigned char>> images;
  std::vector<std::vector<dlib::full_object_detection>> shapes;
};

void fit(const Faces& faces, const std::string& model, int threads) {
  dlib::shape_predictor predictor;
  dlib::deserialize(model) >> predictor;
  std::vector<dlib::full_object_detection> fitted(faces.images.size());
  const tessera::Stopwatch fitting;
#pragma omp parallel for num_threads(threads) schedule(dynamic, 8)
  for (std::size_t i = 0; i < fitted.size(); ++i) fitted[i] = predictor(faces.images[i], faces.shapes[i][0].get_rect());
  const double seconds = fitting.seconds();
  std::vector<long> coordinates;
  for (const auto& face : fitted) {
    for (unsigned long i = 0; i < face.num_parts(); ++i)
      coordinates.insert(coordinates.end(), {face.part(i).x(), face.part(i).y()});
  }
  fmt::print("{{\"version\": \"{}.{}\", \"seconds\": {}, \"points\": [{}]}}\n", DLIB_MAJOR_VERSION, DLIB_MINOR_VERSION,
             seconds, fmt::join(coordinates, ","));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const Faces faces(arguments.at(1));
  const int threads = std::stoi(arguments.at(3));
  if (arguments[0] == "fit") {
    fit(faces, arguments[2], threads);
  } else {
    dlib::shape_predictor_trainer trainer;
    trainer.set_num_threads(threads);
    dlib::serialize(arguments[2]) << trainer.train(faces.images, faces.shapes);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "dlib-shapes: %s\n", error.what());
  return 1;
}
