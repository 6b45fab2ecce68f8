#pragma once

#include <string_view>

#include "tests/nn/training_data.hpp"
#include "tests/support/result.hpp"

namespace tessera::test {

/// Runs of every job on the sample inputs, with the options that add datasets or fields.
inline constexpr std::string_view job_lines[] = {
    "synth -o scene.hdr --lines 12 --samples 16 --bands 24 --materials 3",
    ("unmix scene.hdr -o unmix.h5 --endmembers 3 --truth scene.truth.h5 --library scene.truth.h5 --criterion id "
     "--keep-bands 12 --write-cube --constraint scaled"),
    "unmix scene.hdr -o unmix-given.h5 --endmembers scene.truth.h5",
    "pool archive/north/scene.hdr archive/south/scene.hdr -o pool.h5 --endmembers 3 --library scene.truth.h5",
    "transform scene.hdr -o transform.h5 --components 3 --denoise",
    "transform scene.hdr -o principal.h5 --method pca",
    "anomalies scene.hdr -o anomalies.h5 --window-sizes 3,9",
    "targets scene.hdr -o targets.h5 --spectra scene.truth.h5 --background transform.h5",
    "cover scene.hdr -o cover.h5 --library scene.truth.h5",
    "cover scene.hdr -o cover-drawn.h5 --library scene.truth.h5 --method monte-carlo",
    "synth -o swath.hdr --lines 40 --samples 8 --bands 64 --absorption ch4.txt --plume 9000 --snr 50",
    "plumes swath.hdr -o plumes.h5 --absorption ch4.txt",
    "stereo left right -o stereo.h5 --calibration calib.txt --write-rectified",
    "stereo left.png right.png -o stereo-scored.h5 --disparities 16 --truth truth.pfm",
    "ipu left.png right.png -o ipu.h5 --core configs/ipu/chosen.toml --disparities 32 --schedule",
    "prefilter-train train -o prefilter-train.h5 --model VOC2007 --examples 200 --prune 0.5",
    "tune val -o tune.h5 --model VOC2007 --prefilter prefilter-train.h5 --annotations Annotations",
    "detect val -o detect.h5 --model VOC2007 --prefilter tune.h5 --annotations Annotations --parts",
    "detect-train signs -o detect-train.h5 --annotations signs --class sign --rounds 1 --examples 200",
    "landmarks-train 300W -o landmarks-train.h5 --shape-model pdm66 --perturbations 4 --compress",
    "expression-train expressions -o expression-train.h5 --model landmarks-train.h5",
    "landmarks photos -o landmarks.h5 --model landmarks-train.h5 --expressions expression-train.h5 --truth",
    "falls-train sisfall -o falls-train.h5 --units 8 --window 40 --epochs 20 --batch 24 --test-subjects SA08",
    "falls recordings -o falls.h5 --model falls-train.h5 --labels recordings --threshold 0.5",
    "mcu walk.csv -o mcu.h5 --model falls-train.h5 --target configs/mcu/sensortile.toml --stride 200",
    "classify-train pictures -o classify-train.h5 --side 48 --hidden 8 --epochs 10 --batch 6 --validation 0.25",
    "classify new -o classify.h5 --model classify-train.h5 --truth"};

/// A test that works inside its folder, as a user would, so that no absolute path gets into a result.
class AtTheShell : public WithTrainingData {
 public:
  AtTheShell() { current_path(folder); }
  ~AtTheShell() override { current_path(before_); }

  /// Runs `tessera` with the words of `line`, which must exit with `code`, and returns what it prints under --json.
  static Json type(std::string_view line, int code = 0);
  /// What `line` says as it exits 2.
  static std::string refusal(std::string_view line);
  static bool has_module(const std::string& name);

  /// Small synthetic inputs for every job, under the names that the manual uses.
  void write_sample_inputs();

 private:
  void write_tiles();
  void write_faces();
  void write_pairs();

  Path before_ = std::filesystem::current_path();
};

}  // namespace tessera::test
