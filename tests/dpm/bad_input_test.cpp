#include "io/images/image_file.hpp"
#include "tests/dpm/runs.hpp"
#include "tests/support/images.hpp"

// Last, since it uses FILE without declaring it.
#include <jpeglib.h>

namespace tessera::test {
namespace {

class DetectInput : public DetectRuns {
 public:
  [[nodiscard]] std::string model_refusal(const std::string& model) const {
    return refusal("detect", streets(0, 1) + Words{"--model", model});
  }

  /// As Adobe's programs write them: inverted, with no black.
  void write_cmyk(const std::string& name, const Image& rgb) const {
    jpeg_compress_struct jpeg{};
    jpeg_error_mgr errors{};
    jpeg.err = jpeg_std_error(&errors);
    jpeg_create_compress(&jpeg);
    std::FILE* file = std::fopen(at(name).c_str(), "wb");
    jpeg_stdio_dest(&jpeg, file);
    jpeg.image_width = rgb.layout.size.columns;
    jpeg.image_height = rgb.layout.size.rows;
    jpeg.input_components = 4;
    jpeg.in_color_space = JCS_CMYK;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, 100, TRUE);
    jpeg_start_compress(&jpeg, TRUE);
    std::vector<JSAMPLE> row(std::size_t{4} * jpeg.image_width, 255);
    for (const auto* pixel = rgb.samples<JSAMPLE>().data(); jpeg.next_scanline < jpeg.image_height;) {
      for (std::size_t x = 0; x < jpeg.image_width; ++x, pixel += 3) std::copy_n(pixel, 3, &row[4 * x]);
      JSAMPROW start = row.data();
      jpeg_write_scanlines(&jpeg, &start, 1);
    }
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    std::fclose(file);
  }
};

TEST_F(DetectInput, ImagesSmallerThanTheFiltersGiveNoDetections) {
  Words images;
  for (const ImageSize size : {ImageSize{1, 1}, {2, 700}, {700, 3}, {20, 20}, {39, 30}}) {
    images.push_back(write(io::to_text(size) + ".pgm", as_pnm(random_image({size}, 1))));
  }
  const Result result(
      run("detect", "r.h5", images + Words{"--threshold", "-50", "--parts", "--model", xml_model(), voc_model("car")}));
  EXPECT_EQ(result.read_texts("images").size(), images.size());
  EXPECT_THAT(result.read_numbers("detections/score"), IsEmpty());
  EXPECT_THAT(refusal("prefilter-train", images + Words{"--model", xml_model()}), HasSubstr("large enough"));
}

TEST_F(DetectInput, GreyCmykAlphaDeepAndRotatedImagesShowTheSamePerson) {
  using namespace std::string_literals;
  ffmpeg({"-i", streets(0, 1)[0], "-vf", "crop=240:340:110:140", "-pix_fmt", "rgb24", at("plain.png")});
  const Words formats{"gray", "rgba", "ya8", "rgb48be"};
  for (const auto& format : formats) ffmpeg({"-i", at("plain.png"), "-pix_fmt", format, at(format + ".png")});
  write_cmyk("cmyk.jpg", io::read_image(at("plain.png")));
  ffmpeg({"-i", at("plain.png"), "-vf", "transpose=cclock", "-q:v", "1", at("turned.jpg")});
  const auto turn_right =
      "\xFF\xE1\0\x22"
      "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"s;
  write("turned.jpg", contents_of(at("turned.jpg")).insert(2, turn_right));

  const Result result(run("detect", "r.h5", {folder, "--model", xml_model(), "--threshold", "0"}));
  ASSERT_EQ(result.indices("detections/image"), first_indices(7));
  const auto boxes = result.matrix("detections/box");
  for (Index image = 1; image < 7; ++image) {
    for (Index side = 0; side < 4; ++side)
      EXPECT_NEAR(boxes(image, side), boxes(0, side), 20) << result.read_texts("images")[image];
  }
}

TEST_F(DetectInput, CorruptImagesAreRecordedAndSkipped) {
  const auto good = streets(0, 1)[0];
  const Words images{write("cut.jpg", contents_of(good).substr(0, 9000)), good, write("text.png", "no image")};
  for (const int ranks : {1, 3}) {
    const auto finished =
        tessera(Words{"detect", "-o", at("r.h5"), "--overwrite"} + images + Words{"--model", xml_model()}, ranks);
    EXPECT_EQ(finished.code, 3);
    EXPECT_THAT(finished.err, AllOf(HasSubstr("skipped " + images[0]), HasSubstr("skipped " + images[2])));
    const Result result(at("r.h5"));
    EXPECT_THAT(result.indices("skipped/image"), ElementsAre(0, 2));
    EXPECT_THAT(result.indices("detections/image"), AllOf(::testing::Not(IsEmpty()), ::testing::Each(1)));
  }
}

TEST_F(DetectInput, WhatExceedsTheMemoryIsRefusedWithItsRemedy) {
  const auto message = [&](const Words& flags) {
    const auto finished = tessera(Words{"detect", "-o", at("r.h5"), "--overwrite"} + streets(0, 1) + flags +
                                  Words{"--model", xml_model()});
    EXPECT_EQ(finished.code, 2);
    EXPECT_FALSE(exists(folder / "r.h5"));
    return finished.err;
  };
  EXPECT_THAT(message({"--memory", "1M"}), HasSubstr("--memory leaves"));
  EXPECT_THAT(message({"--memory", "24M", "--threshold", "-50"}), HasSubstr("give a higher --threshold"));
}

TEST_F(DetectInput, AnImageThatExceedsTheMemoryIsSkippedWhileOthersFit) {
  const Words images{write("large.pgm", as_pnm(random_image({{4000, 4000}}, 1))), streets(0, 1)[0]};
  const auto finished =
      tessera(Words{"detect", "-o", at("r.h5")} + images + Words{"--memory", "24M", "--model", xml_model()});
  EXPECT_EQ(finished.code, 3);
  EXPECT_THAT(finished.err, AllOf(HasSubstr("skipped " + images[0]), HasSubstr("--memory leaves")));
  const Result result(at("r.h5"));
  EXPECT_THAT(result.indices("skipped/image"), ElementsAre(0));
  EXPECT_THAT(result.indices("detections/image"), AllOf(::testing::Not(IsEmpty()), ::testing::Each(1)));
}

TEST_F(DetectInput, FilesThatAreNoModelsAreRefused) {
  EXPECT_THAT(model_refusal(data("hsi/Samson_GT.mat")), HasSubstr("Samson_GT.mat: is no DPM model"));
  EXPECT_THAT(model_refusal(dpm_data("voc/Annotations/000005.xml")), HasSubstr("000005.xml: is no DPM model"));
  EXPECT_THAT(model_refusal(streets(0, 1)[0]), HasSubstr("no MATLAB file"));
  EXPECT_THAT(model_refusal(write("empty.mat", "")), HasSubstr("empty.mat: is"));
  EXPECT_THAT(model_refusal(at("absent.mat")), HasSubstr("absent.mat"));
  EXPECT_THAT(refusal("detect", streets(0, 1)), HasSubstr("detect needs --model"));
}

TEST_F(DetectInput, DamagedModelsAreRefused) {
  const auto mat = contents_of(voc_model("car"));
  EXPECT_THAT(model_refusal(write("m.mat", mat.substr(0, mat.size() / 2))), HasSubstr("is the copy complete?"));
  for (const std::size_t place : {std::size_t{200}, mat.size() / 2, mat.size() - 2}) {
    auto flipped = mat;
    flipped[place] ^= 4;
    EXPECT_THAT(model_refusal(write("m.mat", flipped)), HasSubstr("m.mat: is damaged"));
  }
  const auto xml = contents_of(xml_model());
  EXPECT_THAT(model_refusal(write("m.xml", xml.substr(0, xml.size() / 2))), HasSubstr("is not valid XML"));
  EXPECT_THAT(model_refusal(write("m.xml", replaced(xml, "<SBin>8", "<SBin>0"))), HasSubstr("the cell side is 0"));
  EXPECT_THAT(
      refusal("detect",
              streets(0, 1) + Words{"--model", write("m.xml", replaced(xml, "<NumComponents>2", "<NumComponents>3"))},
              3),
      HasSubstr("Bias has 2 numbers, not 3"));
}

TEST_F(DetectInput, WrongPrefiltersAndAnnotationsAreRefused) {
  const auto prefilter = quick_prefilter();
  const auto with = [&](const Words& flags) {
    return refusal("detect", streets(0, 1) + flags + Words{"--model", xml_model()});
  };
  const auto changed = write("inriaperson.xml", replaced(contents_of(xml_model()), "0.024528", "0.024529"));
  for (const auto& model : {voc_model("person"), changed}) {
    EXPECT_THAT(refusal("detect", streets(0, 1) + Words{"--prefilter", prefilter, "--model", model}),
                HasSubstr("was made for another model"));
  }
  const auto detections = run("detect", "r.h5", streets(0, 1) + Words{"--model", xml_model()});
  EXPECT_THAT(with({"--prefilter", detections}), HasSubstr("is a result of detect, not a pre-filter"));
  EXPECT_THAT(with({"--prefilter", write("cut.h5", contents_of(prefilter).substr(0, 9000))}),
              HasSubstr("cut.h5: cannot read"));
  EXPECT_THAT(with({"--prefilter-threshold", "-1"}), HasSubstr("needs --prefilter"));
  EXPECT_THAT(with({"--annotations", dpm_data("voc")}), HasSubstr("annotates none of the images"));
  EXPECT_THAT(refusal("tune", streets(0, 1) + Words{"--prefilter", prefilter, "--model", xml_model()}),
              HasSubstr("tune needs --annotations"));
}

}  // namespace
}  // namespace tessera::test
