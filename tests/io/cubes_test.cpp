#include <matio.h>

#include <algorithm>
#include <cmath>

#include "io/cubes/cube_file.hpp"
#include "io/cubes/envi_header.hpp"
#include "tests/support/cubes.hpp"
#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

/// Every value says where it belongs.
Pixels numbered(Index lines = 7, Index samples = 5, Index bands = 3) {
  Pixels pixels{lines, samples, Matrix(lines * samples, bands)};
  double next = 0;
  for (double& value : pixels.values.values()) value = next++;
  return pixels;
}

class Envi : public InFolder {
 public:
  io::CubeFile open_with(const std::string& header) {
    write("scene.img", stored_bytes(numbered(), SampleType::int16, "bil"));
    return io::open_cube({.path = write("scene.hdr", header)});
  }

  const std::string plain = envi_header(numbered(), 2, "bil");
};

TEST_F(Envi, ReadsEveryTypeInterleaveAndByteOrder) {
  for (const auto& [code, type] : io::envi_sample_types()) {
    for (const char* interleave : {"bsq", "bil", "bip"}) {
      for (const int order : {0, 1}) {
        write("scene", "skip me" + stored_bytes(numbered(), type, interleave, order == 1));
        write("scene.hdr", envi_header(numbered(), static_cast<int>(code), interleave) +
                               "header offset = 7\nbyte order = " + std::to_string(order));
        EXPECT_EQ(pixels_of(io::open_cube({.path = at("scene")}).cube).values, numbered().values) << code << interleave;
      }
    }
  }
}

TEST_F(Envi, IsNamedByItsHeaderOrItsData) {
  for (const std::string extension : {"", ".img", ".dat", ".raw", ".bil", ".bsq", ".bip", ".sli", ".IMG"}) {
    const auto data = write("a.v2" + extension, stored_bytes(numbered(), SampleType::int16, "bil"));
    for (const auto& header : {at("a.v2.hdr"), data + ".hdr", at("a.v2.HDR")}) {
      write(header, plain);
      for (const auto& path : {data, header}) {
        EXPECT_EQ(pixels_of(io::open_cube({.path = path}).cube).values, numbered().values) << path;
      }
      remove(Path(header));
    }
    remove(Path(data));
  }
}

TEST_F(Envi, WillNotGuessBetweenTwoDataFiles) {
  write("scene.dat", stored_bytes(numbered(), SampleType::int16, "bsq"));
  EXPECT_THAT(refusal_of([&] { open_with(plain); }), HasSubstr("both scene.img and scene.dat"));
}

TEST_F(Envi, ReadsHeadersAsPeopleSaveThem) {
  const auto clean = plain +
                     "description = {lines = 99,\n bands = 1}\nbbl = {1, 0, 1}\ndata ignore value = -1\n"
                     "reflectance scale factor = 100\nwavelength units = nm\nwavelength = {400,\n500, 600}\n";
  for (const auto& header :
       {clean, "\xEF\xBB\xBF" + clean, replaced(clean, "\n", "\r\n"), replaced(clean, "\n", "\r"),
        replaced(clean, "\n", " \n\n"), replaced(clean, " = ", "\t=\t"), replaced(clean, "data type", "Data  Type"),
        replaced(clean, "bil", "BIL ; by line"), replaced(clean, "500,", "; a remark\n500,"),
        replaced(clean, "600}", "600,}"), replaced(clean, "bbl = ", "bbl =\n"), clean + "lines = 7\n; lines = 8\n"}) {
    SCOPED_TRACE(header);
    const auto cube = open_with(header).cube;
    EXPECT_EQ(pixels_of(cube).values, numbered().values);
    EXPECT_THAT(cube.flagged_bands, ElementsAre(1));
    EXPECT_THAT(cube.wavelengths, ElementsAre(400, 500, 600));
    EXPECT_EQ(cube.scale, 100);
    EXPECT_EQ(cube.no_data, -1);
  }
}

TEST_F(Envi, NamesWhatIsWrongWithAHeader) {
  for (const auto& [header, cause] : std::vector<std::pair<std::string, std::string>>{
           {plain + "lines = 6", "'lines' is given twice"},
           {plain + "bbl = {1, 1}", "'bbl' lists 2 bands"},
           {plain + "wavelength = {1, 2", "never closed"},
           {plain + "reflectance scale factor = 10,000", "'10,000', which is not a number"},
           {plain + "reflectance scale factor = 0", "scale factor is 0"},
           {plain + "file compression = 1", "compressed"},
           {replaced(plain, "= bil", "= tiled"), "not bsq, bil or bip"},
           {replaced(plain, "lines = 7", "lines = -7"), "lines = -7"},
           {replaced(plain, "lines = 7", "lines = 0"), "empty"},
           {replaced(plain, "ENVI", "PDS"), "no ENVI header"}}) {
    const auto& text = header;
    EXPECT_THAT(refusal_of([&] { open_with(text); }), AllOf(HasSubstr("scene.hdr"), HasSubstr(cause)));
  }
}

TEST_F(Envi, GivesWavelengthsInNanometres) {
  for (const auto& [units, value] : {std::pair{"Micrometers", "0.5"},
                                     {"microns", "0.5"},
                                     {"Nanometers", "500"},
                                     {"Angstroms", "5000"},
                                     {"Wavenumber", "20000"},
                                     {"m", "5e-7"},
                                     {"GHz", "599584.916"}}) {
    const auto cube = open_with(plain + "wavelength units = " + units + "\nwavelength = {1, 1, " + value + "}").cube;
    EXPECT_NEAR(cube.wavelengths.at(2), 500, 1e-9) << units;
    EXPECT_EQ(cube.wavelength_units, "nm");
  }
  EXPECT_EQ(open_with(plain + "wavelength = {1, 2, 3}").cube.wavelength_units, "unknown");
}

TEST_F(Envi, MatchesADecimalIgnoreValueToSinglePrecision) {
  write("f.img", stored_bytes(numbered(), SampleType::float32, "bil"));
  for (const auto& [text, stored] :
       {std::pair{"-0.01", -0.01F}, {"-3.40282e+38", std::numeric_limits<float>::lowest()}}) {
    write("f.hdr", envi_header(numbered(), 4, "bil") + "data ignore value = " + text);
    EXPECT_EQ(io::open_cube({.path = at("f.hdr")}).cube.no_data, stored);
  }
}

class Matlab : public InFolder {
 public:
  struct Variable {
    const char* name;
    std::vector<std::size_t> shape;
    std::vector<double> values;
  };

  Path save(mat_ft version, std::vector<Variable> variables) {
    mat_t* file = Mat_CreateVer(at("scene.mat").c_str(), nullptr, version);
    for (auto& [name, shape, values] : variables) {
      matvar_t* variable = Mat_VarCreate(name, MAT_C_DOUBLE, MAT_T_DOUBLE, static_cast<int>(shape.size()), shape.data(),
                                         values.data(), 0);
      Mat_VarWrite(file, variable, MAT_COMPRESSION_ZLIB);
      Mat_VarFree(variable);
    }
    Mat_Close(file);
    return at("scene.mat");
  }

  /// In MATLAB's order, where pixel n is row n % 7 and column n / 7.
  static std::vector<double> column_major(bool bands_first) {
    std::vector<double> values(105);
    for (Index n = 0; n < 35; ++n) {
      for (Index band = 0; band < 3; ++band) {
        values[bands_first ? n * 3 + band : band * 35 + n] = numbered().values(n % 7 * 5 + n / 7, band);
      }
    }
    return values;
  }
};

TEST_F(Matlab, ReadsEachLayoutInEachVersionWholeOrInPieces) {
  const Variable rows{"nRow", {1, 1}, {7}};
  const Variable columns{"nCol", {1, 1}, {5}};
  for (const auto version : {MAT_FT_MAT5, MAT_FT_MAT73}) {
    for (const auto& array :
         {Variable{"cube", {7, 5, 3}, column_major(false)}, Variable{"Y", {3, 35}, column_major(true)},
          Variable{"X", {35, 3}, column_major(false)}}) {
      for (const Index memory_bytes : {Index{1}, Index{1200}, mebibyte}) {
        const auto cube =
            io::open_cube(
                {.path = save(version, {rows, array, columns}), .scratch_folder = folder, .memory_bytes = memory_bytes})
                .cube;
        EXPECT_EQ(pixels_of(cube).values, numbered().values) << array.name << " in " << memory_bytes;
        EXPECT_EQ(cube.layout.lines, 7);
        EXPECT_TRUE(cube.has_small_integers);
      }
    }
  }
}

TEST_F(Matlab, ListsItsArraysWhenTwoCouldBeTheCube) {
  auto fractions = column_major(false);
  fractions.back() = 0.5;
  const auto path = save(MAT_FT_MAT5, {{"raw", {7, 5, 3}, column_major(false)}, {"clean", {7, 5, 3}, fractions}});
  EXPECT_THAT(refusal_of([&] { io::open_cube({.path = path}); }),
              AllOf(HasSubstr("raw (7 x 5 x 3 float64), clean"), HasSubstr("--variable")));
  EXPECT_FALSE(io::open_cube({.path = path, .variable = "clean", .scratch_folder = folder}).cube.has_small_integers);
  EXPECT_THAT(refusal_of([&] { io::open_cube({.path = path, .variable = "Raw"}); }), HasSubstr("no array named 'Raw'"));
}

TEST_F(Matlab, RefusesAFileThatIsCutShortOrDamaged) {
  std::vector<double> values(60000);
  std::ranges::generate(values, [next = 0.0]() mutable { return std::sin(next++); });
  for (const auto version : {MAT_FT_MAT5, MAT_FT_MAT73}) {
    const auto whole = contents_of(save(version, {{"cube", {100, 60, 10}, values}}));
    auto flipped = whole;
    flipped[whole.size() / 2] ^= 1;
    for (const auto& bytes : {whole.substr(0, whole.size() / 2), whole.substr(0, 60), flipped}) {
      EXPECT_THAT(refusal_of([&] { io::open_cube({.path = write("scene.mat", bytes), .scratch_folder = folder}); }),
                  HasSubstr("scene.mat"))
          << version << ", " << bytes.size() << " bytes";
    }
  }
}

}  // namespace
}  // namespace tessera::test
