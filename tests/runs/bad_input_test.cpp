#include <matio.h>

#include <csignal>
#include <thread>

#include "base/timers.hpp"
#include "tests/support/cubes.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/program.hpp"

namespace tessera::test {
namespace {

class BadInput : public InFolder, public ::testing::WithParamInterface<int> {
 public:
  /// Exit 2, one message that holds all of `expected`, and no file made or removed.
  void expect_refusal(const Words& arguments, const Words& expected) {
    const auto before = files();
    const auto finished = tessera(Words{"unmix", "-o", at("result.h5")} + arguments, GetParam());
    SCOPED_TRACE(finished.err);
    EXPECT_EQ(finished.code, 2);
    EXPECT_EQ(finished.out, "");
    // A launcher may print notices of its own first.
    const auto start = finished.err.find("tessera: ");
    ASSERT_NE(start, std::string::npos);
    EXPECT_TRUE(start == 0 || GetParam() > 1);
    // Missing or surplus arguments add the usage and an example.
    const int lines = finished.err.find("\nUsage: ") == std::string::npos ? 1 : 3;
    EXPECT_EQ(std::ranges::count(finished.err.substr(start), '\n'), lines);
    for (const auto& words : expected) EXPECT_THAT(finished.err, HasSubstr(words));
    EXPECT_EQ(files(), before);
  }

  std::string with_header(const std::string& from, const std::string& to) {
    return write("scene.hdr", replaced(envi_header(pixels, 2, "bil"), from, to));
  }

  Pixels pixels = mixed_pixels({});
  std::string scene = write_int16_envi(at("scene"), pixels);
};

INSTANTIATE_TEST_SUITE_P(Ranks, BadInput, ::testing::Values(1, 3), ::testing::PrintToStringParamName());

TEST_P(BadInput, InTheFiles) {
  expect_refusal({at("absent.hdr")}, {"absent.hdr", "No such file"});
  expect_refusal({write("lonely.img", "data")}, {"lonely.img", "no ENVI header"});
  expect_refusal({with_header("bands = 19\n", "")}, {"scene.hdr", "'bands' is missing"});
  expect_refusal({with_header("bands = 19", "bands = 2000000000")}, {"scene.hdr", "too large"});
  expect_refusal({with_header("lines = 13", "lines = 9000000000000000")}, {"scene.hdr", "too large"});
  expect_refusal({with_header("type = 2", "type = 6")}, {"scene.hdr", "complex"});
  expect_refusal({with_header("lines = 13", "lines = 14")}, {"scene.img", "too short"});
}

TEST_P(BadInput, InTheData) {
  expect_refusal({write_int16_envi(at("few"), mixed_pixels({.lines = 3, .samples = 6}))},
                 {"few.hdr", "too few pixels"});
  for (Index pixel = 0; pixel < pixels.values.rows(); ++pixel) pixels.values(pixel, pixel % 2) = -1;
  expect_refusal({write_int16_envi(at("holes"), pixels, "bil", "data ignore value = -1"), "--screen", "off"},
                 {"holes.hdr", "too few pixels"});
  std::ranges::fill(pixels.values.values(), -1);
  expect_refusal({write_int16_envi(at("void"), pixels, "bil", "data ignore value = -1")}, {"void.hdr", "no-data"});
  expect_refusal({write_int16_envi(at("flat"), pixels)}, {"flat.hdr", "constant"});
}

TEST_P(BadInput, InTheEndmembers) {
  expect_refusal({scene, "--endmembers", "20"}, {"scene.hdr", "20 endmembers are more than the 19 bands"});
  expect_refusal({scene, "--endmembers", "5", "--keep-bands", "4"}, {"scene.hdr", "4 bands kept"});
  // /cube has been written by the time that these are found wanting.
  expect_refusal({scene, "--write-cube", "--endmembers", write("short.csv", "0.1,0.2,0.3\n0.3,0.2,0.1\n")},
                 {"short.csv", "length of the cube's 19 bands"});
  std::string twins;
  for (int band = 0; band < 19; ++band) twins += "900 900\n";
  expect_refusal({scene, "--endmembers", write("twins.txt", twins), "--constraint", "ucls"},
                 {"twins.txt", "duplicates"});
}

TEST_P(BadInput, InAnAmbiguousMatlabFile) {
  mat_t* file = Mat_CreateVer(at("two.mat").c_str(), nullptr, MAT_FT_MAT5);
  std::array<std::size_t, 3> shape = {13, 37, 19};
  for (const char* name : {"before", "after"}) {
    matvar_t* variable =
        Mat_VarCreate(name, MAT_C_DOUBLE, MAT_T_DOUBLE, 3, shape.data(), pixels.values.values().data(), 0);
    Mat_VarWrite(file, variable, MAT_COMPRESSION_NONE);
    Mat_VarFree(variable);
  }
  Mat_Close(file);
  expect_refusal({at("two.mat")}, {"two.mat", "before (13 x 37 x 19 float64)", "after", "--variable"});
}

TEST_P(BadInput, OnTheCommandLine) {
  expect_refusal({scene, "--endmember", "4"}, {"--endmember;", "did you mean --endmembers?"});
  expect_refusal({scene, "--constraint", "fcsl"}, {"--constraint", "did you mean 'fcls'"});
  expect_refusal({scene, "--false-alarm", "1e-3", "2"}, {"--false-alarm", "above"});
  expect_refusal({scene, "--memory", "1K"}, {"--memory is too small", "at least 1M"});
  expect_refusal({}, {"needs CUBE"});
}

TEST_P(BadInput, LeavesAnExistingResultAsItIs) {
  write("result.h5", "precious");
  expect_refusal({scene}, {"result.h5", "--overwrite"});
  expect_refusal({scene, "--overwrite", "--keep-bands", "25"}, {"more than the 19 usable bands"});
  EXPECT_EQ(contents_of(at("result.h5")), "precious");
  EXPECT_THAT(tessera({"unmix", scene, "-o", at("scene.img"), "--overwrite"}, GetParam()).err,
              HasSubstr("also an input"));
  succeed({"unmix", scene, "-o", at("result.h5"), "--overwrite"}, GetParam());
  EXPECT_THAT(contents_of(at("result.h5")), ::testing::StartsWith("\x89HDF"));
}

using Interruptions = InFolder;

TEST_F(Interruptions, AFileThatOneRankAloneCannotReadFailsAll) {
  write_int16_envi(at("a/scene"), mixed_pixels({}));
  write_int16_envi(at("b/scene"), mixed_pixels({}));
  resize_file(Path(at("b/scene.img")), 100);
  const auto rank = [&](const char* name) {
    return Words{"-n", "1", "--wdir", at(name), program(), "unmix", "scene.hdr", "-o", at("r.h5")};
  };
  auto launcher = tessera_command({}, 2);
  launcher.resize(launcher.size() - 3);
  const auto finished = Process(launcher + rank("a") + Words{":"} + rank("b")).wait();
  EXPECT_EQ(finished.code, 2);
  EXPECT_THAT(finished.err, HasSubstr("too short"));
  EXPECT_EQ(files().size(), 4);
}

TEST_F(Interruptions, ASignalStopsBetweenTilesAndLeavesNothing) {
  Process process(tessera_command({"synth", "-o", at("scene.hdr"), "--lines", "4000"}));
  for (const Stopwatch waiting; files().empty() && waiting.seconds() < 60;) std::this_thread::yield();
  process.signal(SIGTERM);
  EXPECT_EQ(process.wait().code, 75);
  EXPECT_THAT(files(), IsEmpty());
}

TEST_F(Interruptions, AWriteThatFailsExitsOneAndLeavesNothing) {
  const auto scene = write_int16_envi(at("scene"), mixed_pixels({.lines = 200}));
  const auto finished = Process(Words{"prlimit", "--fsize=60000"} +
                                tessera_command({"unmix", scene, "-o", at("r.h5"), "--endmembers", "4"}))
                            .wait();
  EXPECT_EQ(finished.code, 1);
  EXPECT_THAT(finished.err, HasSubstr("r.h5: cannot write: File too large"));
  EXPECT_THAT(files(), ElementsAre("scene.hdr", "scene.img"));
}

}  // namespace
}  // namespace tessera::test
