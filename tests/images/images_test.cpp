#include "tests/support/images.hpp"

#include <jpeglib.h>
#include <tiffio.h>

#include <cmath>

#include "io/images/frame_files.hpp"
#include "io/images/image_file.hpp"
#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

using namespace std::string_literals;
using ::testing::DoubleNear;
using ::testing::Pointwise;

constexpr ImageSize odd_size{13, 21};

class Images : public InFolder {
 public:
  std::string encoded(const Image& image, const std::string& name, const Words& options = {}) {
    ffmpeg(Words{"-i", write("source.pnm", as_pnm(image))} + options + Words{at(name)});
    return at(name);
  }

  std::vector<double> samples_in(const std::string& bytes) { return samples_of(io::read_image(write("typed", bytes))); }

  /// At the best quality, with an EXIF block that holds the orientation alone.
  std::string write_jpeg(ImageSize size, J_COLOR_SPACE colours, std::vector<JSAMPLE> samples, char orientation = 1) {
    jpeg_compress_struct jpeg{};
    jpeg_error_mgr errors{};
    jpeg.err = jpeg_std_error(&errors);
    jpeg_create_compress(&jpeg);
    std::FILE* file = std::fopen(at("a.jpg").c_str(), "wb");
    jpeg_stdio_dest(&jpeg, file);
    jpeg.image_width = size.columns;
    jpeg.image_height = size.rows;
    jpeg.input_components = static_cast<int>(std::ssize(samples) / size.pixels());
    jpeg.in_color_space = colours;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, 100, TRUE);
    jpeg_start_compress(&jpeg, TRUE);
    const auto exif = "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s + orientation + "\0\0\0\0\0\0"s;
    jpeg_write_marker(&jpeg, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(exif.data()), exif.size());
    for (Index y = 0; y < size.rows; ++y) {
      auto* row = &samples[y * size.columns * jpeg.input_components];
      jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    std::fclose(file);
    return at("a.jpg");
  }
};

TEST_F(Images, LosslessFormatsKeepEverySample) {
  struct Case {
    std::string name;
    int channels;
    SampleType type;
    Words options;
  };
  using enum SampleType;
  const std::vector<Case> cases = {{"grey.png", 1, uint8, {}},
                                   {"grey-alpha.png", 1, uint8, {"-pix_fmt", "ya8"}},
                                   {"interlaced.png", 3, uint8, {"-flags", "+ildct"}},
                                   {"alpha.png", 3, uint8, {"-pix_fmt", "rgba"}},
                                   {"deep.png", 1, uint16, {}},
                                   {"deep-colour.png", 3, uint16, {}},
                                   {"grey.tif", 1, uint8, {"-compression_algo", "lzw"}},
                                   {"alpha.tif", 3, uint8, {"-pix_fmt", "rgba"}},
                                   {"deep.tif", 3, uint16, {"-compression_algo", "deflate"}},
                                   {"deep.pgm", 1, uint16, {}}};
  for (const auto& [name, channels, type, options] : cases) {
    const auto image = random_image({odd_size, channels, type}, 1);
    const auto path = encoded(image, name, options);
    const auto layout = io::read_image_layout(path);
    EXPECT_TRUE(layout.size == odd_size && layout.channels == channels && layout.type == type) << name;
    EXPECT_EQ(samples_of(io::read_image(path)), samples_of(image)) << name;
  }
}

TEST_F(Images, PngRowsMayHaveAnyFilterButNoWrongChecksum) {
  for (const int channels : {1, 3}) {
    for (const auto type : {SampleType::uint8, SampleType::uint16}) {
      const auto image = random_image({odd_size, channels, type}, 4);
      for (const std::string filter : {"sub", "up", "avg", "paeth"}) {
        const auto name = filter + std::to_string(image.layout.pixel_bytes()) + ".png";
        EXPECT_EQ(samples_of(io::read_image(encoded(image, name, {"-pred", filter}))), samples_of(image)) << name;
      }
    }
  }
  auto file = contents_of(at("sub1.png"));
  // The last chunk of samples ends with its checksum, just before the length of IEND.
  file[file.rfind("IEND") - 5] ^= 1;
  EXPECT_THAT(refusal_of([&] { samples_in(file); }), HasSubstr("CRC error"));
}

TEST_F(Images, PalettesAreExpanded) {
  for (const auto* name : {"palette.png", "palette.tif"}) {
    const auto path = encoded(random_image({odd_size, 3}, 2), name, {"-pix_fmt", "pal8"});
    ffmpeg({"-i", path, "-pix_fmt", "rgb24", at("expanded.ppm")});
    EXPECT_EQ(samples_of(io::read_image(path)), samples_of(io::read_image(at("expanded.ppm")))) << name;
  }
}

TEST_F(Images, TiffMayHoldFloatsInTilesAndPlanes) {
  constexpr int side = 16;
  TIFF* tiff = TIFFOpen(at("a.tif").c_str(), "wb");
  for (const auto& [tag, value] : std::vector<std::pair<int, int>>{{TIFFTAG_IMAGEWIDTH, odd_size.columns},
                                                                   {TIFFTAG_IMAGELENGTH, odd_size.rows},
                                                                   {TIFFTAG_TILEWIDTH, side},
                                                                   {TIFFTAG_TILELENGTH, side},
                                                                   {TIFFTAG_SAMPLESPERPIXEL, 3},
                                                                   {TIFFTAG_BITSPERSAMPLE, 32},
                                                                   {TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP},
                                                                   {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB},
                                                                   {TIFFTAG_PLANARCONFIG, PLANARCONFIG_SEPARATE}}) {
    TIFFSetField(tiff, tag, value);
  }
  std::vector<double> expected(3 * odd_size.pixels());
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = static_cast<double>(i) / 4;
  for (int plane = 0; plane < 3; ++plane) {
    for (const int left : {0, side}) {
      std::vector<float> tile;
      for (int i = 0; i < side * side; ++i) {
        const Index pixel = i / side * odd_size.columns + left + i % side;
        tile.push_back(static_cast<float>(3 * pixel + plane) / 4);
      }
      TIFFWriteTile(tiff, tile.data(), left, 0, 0, plane);
    }
  }
  TIFFClose(tiff);
  EXPECT_EQ(samples_of(io::read_image(at("a.tif"))), expected);
}

TEST_F(Images, JpegStandsUprightInAllEightOrientations) {
  const std::vector<std::vector<double>> upright = {{10, 50, 90, 130, 170, 210}, {90, 50, 10, 210, 170, 130},
                                                    {210, 170, 130, 90, 50, 10}, {130, 170, 210, 10, 50, 90},
                                                    {10, 130, 50, 170, 90, 210}, {130, 10, 170, 50, 210, 90},
                                                    {210, 90, 170, 50, 130, 10}, {90, 210, 50, 170, 10, 130}};
  for (char orientation = 1; orientation <= 8; ++orientation) {
    const auto path = write_jpeg({2, 3}, JCS_GRAYSCALE, {10, 50, 90, 130, 170, 210}, orientation);
    EXPECT_EQ(io::to_text(io::read_image_layout(path).size), orientation < 5 ? "3x2" : "2x3");
    EXPECT_THAT(samples_of(io::read_image(path)), Pointwise(DoubleNear(2), upright[orientation - 1])) << +orientation;
  }
}

TEST_F(Images, JpegColoursAndInksBecomeRgb) {
  EXPECT_THAT(samples_of(io::read_image(write_jpeg({1, 1}, JCS_RGB, {200, 100, 50}))),
              Pointwise(DoubleNear(2), {200, 100, 50}));
  EXPECT_THAT(samples_of(io::read_image(write_jpeg({1, 1}, JCS_CMYK, {200, 100, 50, 128}))),
              Pointwise(DoubleNear(2), {100, 50, 25}));
}

TEST_F(Images, NetpbmAsPeopleTypeIt) {
  EXPECT_THAT(samples_in("P2 # a comment\r\n3 1\r\n# another\r\n255\r\n0 7\t255"), ElementsAre(0, 7, 255));
  EXPECT_THAT(samples_in("P3\n1 1\n15\n0 5 15\n"), ElementsAre(0, 85, 255));
  EXPECT_THAT(samples_in("P2\n2 1\n1023\n0 1000\n"), ElementsAre(0, 1000));
  EXPECT_THAT(samples_in("P1\n3 1\n101"), ElementsAre(0, 255, 0));
  EXPECT_THAT(samples_in("P4\n2 2\n\x80\x40"), ElementsAre(0, 255, 255, 0));
  EXPECT_THAT(samples_in("P5\n2 1\n255\n\n#"), ElementsAre('\n', '#'));
  EXPECT_THAT(samples_in("P5\r\n2 1\r\n255\r\nab"), ElementsAre('a', 'b'));
}

TEST_F(Images, PfmStartsAtTheBottomAndItsScaleGivesOnlyTheByteOrder) {
  EXPECT_THAT(samples_in("Pf\n1 2\n-0.003922\n\0\0\x80\x3f\0\0\x80\x7f"s), ElementsAre(INFINITY, 1));
  EXPECT_THAT(samples_in("Pf\n1 2\n1.0\n\x3f\x80\0\0\x40\0\0\0"s), ElementsAre(2, 1));
}

TEST_F(Images, GreyIsTheSameForEightTwelveAndSixteenBits) {
  const auto grey_of = [&](const std::string& file) {
    const auto image = io::read_image(write("typed", file));
    std::vector<std::uint8_t> grey(2);
    to_grey(image, full_scale(image), grey);
    return grey;
  };
  EXPECT_THAT(grey_of("P3 2 1 255 255 0 0 10 200 30"), ElementsAre(76, 124));
  EXPECT_THAT(grey_of("P3 2 1 65535 4080 0 0 160 3200 480"), ElementsAre(76, 124));
  EXPECT_THAT(grey_of("P3 2 1 65535 65535 0 0 2570 51400 7710"), ElementsAre(76, 124));
  EXPECT_THAT(grey_of("Pf 2 1 1\n\x3f\x80\0\0\x3f\0\0\0"s), ElementsAre(255, 128));
}

TEST_F(Images, AHotPixelDoesNotSetTheScale) {
  std::string file = "P2 1000 1 65535 65535";
  for (int pixel = 1; pixel < 1000; ++pixel) file += " 3200";
  const auto image = io::read_image(write("hot.pgm", file));
  std::vector<std::uint8_t> grey(1000);
  to_grey(image, full_scale(image), grey);
  EXPECT_EQ(grey[0], 255);
  EXPECT_EQ(grey[1], 200);
}

TEST_F(Images, CutOrOversizedFilesAreRefusedByName) {
  for (const std::string name : {"a.png", "a.jpg", "a.tif", "a.ppm"}) {
    const auto whole = contents_of(encoded(random_image({{64, 64}, 3}, 3), name));
    for (const auto size : {std::size_t{6}, whole.size() / 2}) {
      const auto path = write("cut-" + name, whole.substr(0, size));
      EXPECT_THAT(refusal_of([&] { io::read_image(path); }), HasSubstr(path + ": cannot be read as"));
    }
  }
  EXPECT_THAT(refusal_of([&] { samples_in(""); }), HasSubstr("is empty"));
  EXPECT_THAT(refusal_of([&] { samples_in("Plain text"); }), HasSubstr("is not a PNG"));
  EXPECT_THAT(refusal_of([&] { samples_in("P5 60000 60000 255 "); }), HasSubstr("60000x60000 is over the limit"));
  EXPECT_THAT(refusal_of([&] { samples_in("P2 1 1 255 256"); }), HasSubstr("from 0 to 255"));
}

TEST_F(Images, FoldersAndPatternsGiveFramesInNaturalOrder) {
  for (const auto* name : {"f10.png", "f9.PNG", "f011.png", "f1.png", "._f1.png", "times.txt"}) write(name, "");
  EXPECT_THAT(io::frame_files(folder), ElementsAre(at("f1.png"), at("f9.PNG"), at("f10.png"), at("f011.png")));
  EXPECT_THAT(io::frame_files(at("f*.png")), ElementsAre(at("f1.png"), at("f10.png"), at("f011.png")));
  EXPECT_THAT(io::frame_files(write("f[1].png", "")), ElementsAre(at("f[1].png")));
  EXPECT_THAT(refusal_of([&] { io::frame_files(at("*.jpg")); }), HasSubstr("matches no file"));
  create_directory(folder / "empty");
  EXPECT_THAT(refusal_of([&] { io::frame_files(at("empty")); }), HasSubstr("holds no PNG"));
}

}  // namespace
}  // namespace tessera::test
