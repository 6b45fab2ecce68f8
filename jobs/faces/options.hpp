#pragma once

#include "base/file.hpp"
#include "base/options.hpp"
#include "faces/finder.hpp"

namespace tessera {

struct LandmarksOptions {
  Path model;
  Path boxes;
  Path expressions;
  bool truth = false;
  bool sequence = false;
  faces::Settings settings;

  void declare(Fields& fields) {
    fields.add("model", model, "The result of landmarks-train");
    fields.choice("method", settings.method, "Regression on the response maps, or regularised mean shift",
                  {.words = {"drmf", "rlms"}});
    fields.add("boxes", boxes, "A CSV file of starting boxes, instead of detection: name,box_x0,box_y0,box_x1,box_y1");
    fields.add("expressions", expressions, "The result of expression-train; adds /expression");
    fields.add("truth", truth, "Read the .pts files beside the images, and report the error");
    fields.add("min_face", settings.min_face_px,
               "Smallest face that is detected, in pixels. Twice the size takes a quarter of the time",
               {.min = faces::min_face_px, .max = max_image_side});
    fields.add("min_confidence", settings.min_confidence,
               "A detected face needs this confidence, and a tracked one half of it", {.min = 0, .max = 1});
    fields.add("sequence", sequence, "The images are the frames of one video");
    fields.add("detect_every", settings.detect_every, "Frames between searches for new faces, while none is lost",
               {.min = 1});
    fields.add("no_smoothing", settings.no_smoothing, "Store each frame's own fit");
  }
};

}  // namespace tessera
