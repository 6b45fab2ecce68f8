// Trains dlib's shape predictor, or times it on images that are already decoded.
//   dlib-shapes train FACES MODEL THREADS OVERSAMPLING    all other settings are dlib's defaults
//   dlib-shapes fit FACES MODEL THREADS                   prints the seconds of a second pass, and the points, as JSON
// face_list.hpp describes FACES.

#include <dlib/array2d.h>
#include <dlib/image_processing/shape_predictor_trainer.h>
#include <dlib/revision.h>
#include <fmt/format.h>

#include "base/timers.hpp"
#include "bench/landmarks/face_list.hpp"

namespace {

struct Faces {
  explicit Faces(const std::string& path) {
    for (const auto& [grey, listed] : tessera::read_face_list(path)) {
      std::ranges::copy(grey.pixels, images.emplace_back(grey.size.rows, grey.size.columns).begin());
      std::vector<dlib::point> points;
      for (const auto [x, y] : listed) points.emplace_back(std::lround(x), std::lround(y));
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
  double seconds = 0;
  for (int pass = 0; pass < 2; ++pass) {
    const tessera::Stopwatch fitting;
#pragma omp parallel for num_threads(threads) schedule(dynamic, 8)
    for (std::size_t i = 0; i < fitted.size(); ++i)
      fitted[i] = predictor(faces.images[i], faces.shapes[i][0].get_rect());
    seconds = fitting.seconds();
  }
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
    trainer.set_oversampling_amount(std::stoul(arguments.at(4)));
    dlib::serialize(arguments[2]) << trainer.train(faces.images, faces.shapes);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "dlib-shapes: %s\n", error.what());
  return 1;
}
