#include <fmt/core.h>

#include "io/images/frames.hpp"
#include "io/images/image_file.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/images.hpp"

namespace tessera::test {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

constexpr Index frame_count = 20;

class Video : public InFolder {
 public:
  /// Noise that slides, so that encoders predict frames from their neighbours.
  void write_frames(int channels = 1) {
    const ImageLayout layout{{32, 48}, channels};
    auto image = random_image(layout, 1);
    for (Index frame = 0; frame < frame_count; ++frame) {
      std::rotate(image.bytes.begin(), image.bytes.begin() + layout.row_bytes(), image.bytes.end());
      write(fmt::format("{}.pnm", frame), as_pnm(image));
      sources.push_back(samples_of(image));
    }
  }

  std::string encode(const std::string& name, const Words& options) {
    ffmpeg(Words{"-i", at("%d.pnm")} + options + Words{at(name)});
    return at(name);
  }

  /// A frame that cannot be read is empty.
  static std::vector<std::vector<double>> decode(const Path& path, Index first = 0,
                                                 io::Colours colours = io::Colours::grey_will_do) {
    const auto frames = io::find_frames(path);
    io::FrameReader reader(frames, first, colours);
    std::vector<std::vector<double>> decoded;
    for (Index frame = first; frame < frames.count(); ++frame) {
      try {
        decoded.push_back(samples_of(reader.read(frame)));
      } catch (const InputError& error) {
        EXPECT_THAT(error.what(), HasSubstr(fmt::format("{}: frame {}: ", path.string(), frame)));
        decoded.emplace_back();
      }
    }
    return decoded;
  }

  static void expect_same_from_any_start(const Path& path) {
    const auto whole = decode(path);
    ASSERT_EQ(whole.size(), frame_count) << path;
    for (Index first = 1; first < frame_count; ++first) {
      EXPECT_TRUE(decode(path, first) == std::vector(whole.begin() + first, whole.end())) << path << " from " << first;
    }
  }

  /// The frames that cannot be read; all the others must equal their sources.
  std::vector<Index> failures_in(const Path& path) {
    const auto decoded = decode(path);
    std::vector<Index> failed;
    for (Index frame = 0; frame < std::ssize(decoded); ++frame) {
      if (decoded[frame].empty()) failed.push_back(frame);
      EXPECT_TRUE(decoded[frame].empty() || decoded[frame] == sources[frame]) << path << " at " << frame;
    }
    return failed;
  }

  std::vector<std::vector<double>> sources;
};

TEST_F(Video, LosslessCodecsGiveTheirFramesBack) {
  write_frames();
  EXPECT_TRUE(decode(encode("ffv1.mkv", {"-c:v", "ffv1"})) == sources);
  EXPECT_TRUE(decode(encode("png.mov", {"-c:v", "png"})) == sources);
  EXPECT_TRUE(decode(encode("h264.mp4", {"-c:v", "libx264", "-qp", "0"})) == sources);
  EXPECT_TRUE(decode(encode("raw:1.avi", {"-c:v", "rawvideo"})) == sources);
}

TEST_F(Video, ColoursComeBackAndStudioRangeIsStretched) {
  write_frames(3);
  EXPECT_TRUE(decode(encode("rgb.mkv", {"-c:v", "ffv1"})) == sources);
  const auto studio = encode("yuv.mkv", {"-c:v", "ffv1", "-pix_fmt", "yuv444p"});
  EXPECT_THAT(decode(studio, 0, io::Colours::as_stored)[0], Pointwise(DoubleNear(3), sources[0]));
  std::vector<std::uint8_t> grey(sources[0].size() / 3);
  to_grey(io::read_image(at("0.pnm")), 256, grey);
  EXPECT_THAT(decode(studio)[0], Pointwise(DoubleNear(2), grey));
}

TEST_F(Video, AnyStartGivesTheSameFrames) {
  write_frames();
  const Words reordered = {"-c:v",    "libx264",      "-pix_fmt",
                           "yuv420p", "-x264-params", "keyint=6:bframes=2:b-adapt=0:open-gop=1"};
  for (const auto* name : {"a.mp4", "a.mkv", "a.ts", "a.avi", "a.h264"}) {
    expect_same_from_any_start(encode(name, reordered));
    for (const auto& frame : decode(at(name))) EXPECT_FALSE(frame.empty()) << name;
  }
}

TEST_F(Video, ThreadsMayAskOutOfOrder) {
  write_frames();
  const auto frames = io::find_frames(encode("a.mkv", {"-c:v", "ffv1"}));
  io::FrameReader reader(frames, 3, io::Colours::grey_will_do);
  for (const Index frame : {5, 3, 4, 19, 0, 5}) EXPECT_TRUE(samples_of(reader.read(frame)) == sources[frame]) << frame;
}

TEST_F(Video, DamageSpoilsFramesUpToTheNextKeyFrameAndShiftsNone) {
  write_frames();
  for (const int group : {1, 4}) {
    auto bytes = contents_of(encode("a.mkv", {"-c:v", "ffv1", "-level", "3", "-g", std::to_string(group)}));
    bytes.replace(bytes.size() * 19 / 40, 8, "damaged!");
    const auto path = write("damaged.mkv", bytes);
    EXPECT_EQ(failures_in(path), group == 1 ? std::vector<Index>{9} : (std::vector<Index>{9, 10, 11}));
    expect_same_from_any_start(path);
  }
}

TEST_F(Video, DamagedH264IsNotPassedOffAsAFrame) {
  write_frames();
  auto bytes = contents_of(encode("a.mkv", {"-c:v", "libx264", "-qp", "30", "-g", "1"}));
  bytes.replace(bytes.size() / 2, 64, std::string(64, '\xff'));
  const auto decoded = decode(write("damaged.mkv", bytes));
  auto expected = decode(at("a.mkv"));
  expected.at(std::ranges::find_if(decoded, &std::vector<double>::empty) - decoded.begin()).clear();
  EXPECT_TRUE(decoded == expected);
}

TEST_F(Video, AGapInSteadyTimestampsIsALostFrame) {
  write_frames();
  const Words all_key = {"-c:v", "ffv1", "-g", "1", "-fps_mode", "passthrough"};
  EXPECT_THAT(failures_in(encode("gap.mkv", all_key + Words{"-vf", "select='not(eq(n,7))'"})), ElementsAre(7));
  EXPECT_EQ(io::find_frames(encode("uneven.mkv", all_key + Words{"-vf", "select='mod(n,3)'"})).count(), 13);
}

TEST_F(Video, AFrameThatWasDroppedBeforeEncodingSpoilsNoOther) {
  write_frames();
  const Words dropped = {"-vf", "select='not(eq(n,7))'", "-fps_mode", "passthrough", "-g", "100"};
  EXPECT_THAT(failures_in(encode("a.mp4", dropped + Words{"-c:v", "libx264", "-qp", "0"})), ElementsAre(7));
  EXPECT_THAT(failures_in(encode("a.mkv", dropped + Words{"-c:v", "ffv1"})), ElementsAre(7));
  const auto reordered = encode("b.mp4", dropped + Words{"-c:v", "libx264", "-x264-params", "bframes=2:b-adapt=0"});
  EXPECT_EQ(std::ranges::count_if(decode(reordered), &std::vector<double>::empty), 1);
  expect_same_from_any_start(reordered);
}

TEST_F(Video, APacketThatWasLostAfterEncodingSpoilsThosePredictedFromIt) {
  write_frames();
  const auto lose_packet = [&](const std::string& name, const Words& coding) {
    ffmpeg({"-i", encode("whole.mkv", coding), "-c", "copy", "-bsf:v", "noise=amount=0:drop=eq(n\\,7)", at(name)});
    return at(name);
  };
  for (const auto& path :
       {lose_packet("h264.mkv", {"-c:v", "libx264", "-qp", "0", "-x264-params", "keyint=10:scenecut=0"}),
        lose_packet("hevc.mkv", {"-c:v", "libx265", "-x265-params", "lossless=1:keyint=10:bframes=0:scenecut=0"})}) {
    EXPECT_THAT(failures_in(path), ElementsAre(7, 8, 9)) << path;
    expect_same_from_any_start(path);
  }
}

TEST_F(Video, ABlockThatTheContainerLosesSpoilsThosePredictedFromIt) {
  write_frames();
  // VP9 does not number its frames, so only the container can tell.
  auto bytes = contents_of(
      encode("a.mkv", {"-c:v", "libvpx-vp9", "-g", "10", "-pix_fmt", "yuv420p", "-cluster_size_limit", "1"}));
  const std::string cluster = "\x1F\x43\xB6\x75";
  auto eighth = bytes.find(cluster);
  for (int frame = 0; frame < 7; ++frame) eighth = bytes.find(cluster, eighth + 1);
  bytes.replace(eighth, cluster.size(), cluster.size(), '\0');
  auto expected = decode(at("a.mkv"));
  for (const int frame : {7, 8, 9}) expected.at(frame).clear();
  EXPECT_TRUE(decode(write("damaged.mkv", bytes)) == expected);
}

TEST_F(Video, EveryTurnAndMirrorOfTheDisplayMatrixIsApplied) {
  write_frames();
  auto bytes = contents_of(encode("a.mov", {"-c:v", "png"}));
  const auto matrix = bytes.find("tkhd") + 44;
  // The entries a, b, c and d, and the filters with which FFmpeg's own player shows them.
  const std::pair<std::array<int, 4>, const char*> cases[] = {{{-1, 0, 0, 1}, "hflip"},
                                                              {{1, 0, 0, -1}, "vflip"},
                                                              {{-1, 0, 0, -1}, "hflip,vflip"},
                                                              {{0, 1, -1, 0}, "transpose=clock"},
                                                              {{0, -1, 1, 0}, "transpose=cclock"},
                                                              {{0, 1, 1, 0}, "transpose=cclock_flip"},
                                                              {{0, -1, -1, 0}, "transpose=clock_flip"}};
  for (const auto& [entries, filter] : cases) {
    for (std::size_t entry = 0; entry < entries.size(); ++entry) {
      bytes[matrix + 4 * (entry + entry / 2)] = entries[entry] < 0 ? '\xff' : '\0';
      bytes[matrix + 4 * (entry + entry / 2) + 1] = static_cast<char>(entries[entry]);
    }
    ffmpeg({"-i", at("0.pnm"), "-vf", filter, at("shown.pgm")});
    EXPECT_TRUE(decode(write("shown.mov", bytes))[0] == samples_of(io::read_image(at("shown.pgm")))) << filter;
  }
}

TEST_F(Video, ATurnedCameraStandsUpright) {
  write_frames();
  ffmpeg({"-i", encode("a.mov", {"-c:v", "png"}), "-c", "copy", "-metadata:s:v", "rotate=90", at("turned.mov")});
  ffmpeg({"-i", at("turned.mov"), "-frames:v", "1", at("shown.pgm")});
  EXPECT_EQ(io::to_text(io::peek_at_frames(at("turned.mov")).layout.size), "32x48");
  EXPECT_TRUE(decode(at("turned.mov"))[0] == samples_of(io::read_image(at("shown.pgm"))));
}

TEST_F(Video, ACutCopyWarnsAndOtherFilesAreRefused) {
  write_frames();
  const auto whole = contents_of(encode("a.mkv", {"-c:v", "ffv1"}));
  EXPECT_THAT(io::find_frames(at("a.mkv")).warnings, IsEmpty());
  EXPECT_THAT(io::find_frames(write("cut.mkv", whole.substr(0, whole.size() / 2))).warnings,
              ElementsAre(HasSubstr("is the copy complete?")));
  for (const auto* name : {"notes.mp4", "notes.txt"}) {
    EXPECT_THAT(refusal_of([&] { io::find_frames(write(name, std::string(5000, 'a'))); }),
                AllOf(HasSubstr(name), HasSubstr("cannot be read as video")));
  }
}

}  // namespace
}  // namespace tessera::test
