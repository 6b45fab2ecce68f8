#include "io/spectra/spectra.hpp"

#include "tests/support/cubes.hpp"
#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

class SpectraTable : public InFolder {
 public:
  io::Spectra read(const std::string& text, const io::SpectraHints& hints = {{4}, {}}) {
    return io::read_spectra(io::SpectraSource(write("spectra.csv", text)), hints);
  }

  static void expect_soil_and_grass(const io::Spectra& spectra) {
    EXPECT_EQ(spectra.values.rows(), 2);
    EXPECT_EQ(greatest_difference(spectra.values.values(), std::array{0.1, 0.2, 0.3, 0.4, 0.5, 0.25, 0.75, 1.0}), 0);
  }

  const std::string by_columns = "wavelength,soil,grass\n400,0.1,0.5\n500,0.2,0.25\n600,0.3,0.75\n700,0.4,1\n";
  const std::string by_rows = "name,400,500,600,700\nsoil,0.1,0.2,0.3,0.4\ngrass,0.5,0.25,0.75,1\n";
};

TEST_F(SpectraTable, IsReadAsPeopleAndSpreadsheetsSaveIt) {
  for (const auto& clean : {by_columns, by_rows}) {
    const auto semicolons = replaced(clean, ",", ";");
    for (const auto& text :
         {clean, "\xEF\xBB\xBF" + clean, replaced(clean, "\n", "\r\n"), replaced(clean, "\n", "\r"), semicolons,
          replaced(semicolons, ".", ","), "sep=;\n" + semicolons, replaced(clean, ",", "\t"),
          replaced(clean, ",", "   "), replaced(clean, ",", " , "), replaced(clean, "\n", ",,\n,,,\n\n"),
          "Field survey 2024\n\n" + clean, "Site,7\n" + clean, "# soil; grass\n" + clean + "# 2 spectra\n",
          "," + replaced(clean, "\n", "\n,"), replaced(clean, "0.25", "\"0.25\""), replaced(clean, "0.25", "2.5E-01"),
          clean.substr(0, clean.size() - 1)}) {
      SCOPED_TRACE(text);
      const auto spectra = read(text);
      expect_soil_and_grass(spectra);
      EXPECT_THAT(spectra.names, ElementsAre("soil", "grass"));
      EXPECT_THAT(spectra.wavelengths, ElementsAre(400, 500, 600, 700));
    }
  }
}

TEST_F(SpectraTable, NamedLabelsMayStandInAnyColumn) {
  const auto spectra =
      read("soil,Wavelength,grass,band\n0.1,400,0.5,7\n0.2,500,0.25,8\n0.3,600,0.75,9\n0.4,700,1,11\n");
  expect_soil_and_grass(spectra);
  EXPECT_THAT(spectra.wavelengths, ElementsAre(400, 500, 600, 700));
}

TEST_F(SpectraTable, NeedsNoLabels) {
  expect_soil_and_grass(read("0.1 0.5\n0.2 0.25\n0.3 0.75\n0.4 1\n"));
  expect_soil_and_grass(read("0.1,0.2,0.3,0.4\n0.5,0.25,0.75,1\n"));
  expect_soil_and_grass(read(",0,1\n0,0.1,0.5\n1,0.2,0.25\n2,0.3,0.75\n3,0.4,1\n"));
  expect_soil_and_grass(read("0.4 0.1 0.5\n0.5 0.2 0.25\n0.6 0.3 0.75\n0.7 0.4 1\n", {{4}, {400, 500, 600, 700}}));
  EXPECT_EQ(read("0.1\n0.2\n0.3\n0.4\n").values.rows(), 1);
}

TEST_F(SpectraTable, NamesWhatIsWrongOrAmbiguous) {
  for (const auto& [table, cause] : std::vector<std::pair<std::string, std::string>>{
           {replaced(by_columns, "0.25", "n/a"), "line 3, column 3: 'n/a' is not a number"},
           {replaced(by_columns, ",0.25", ""), "line 3 has 2 values"},
           {replaced(by_columns, "700,0.4,1\n", ""), "length of the cube's 4 bands"},
           {replaced(by_columns, "700", "\"1,700\""), "thousands"},
           {replaced(by_columns, "soil", "\"soil"), "never closed"},
           {"0,1\n0,2\n0,3\n0,4\n", "one number or two"},
           {"5 2 3 4\n5 6 7 8\n9 1 2 3\n4 5 6 7\n", "rows or columns"},
           {std::string("\xFF\xFE"
                        "0\0.\0",
                        6),
            "UTF-16"},
           {"soil,grass\n", "no table of numbers"}}) {
    const auto& text = table;
    EXPECT_THAT(refusal_of([&] { read(text); }), AllOf(HasSubstr("spectra.csv"), HasSubstr(cause)));
  }
}

TEST_F(SpectraTable, WillNotGuessWhetherAFirstColumnIsMicrometres) {
  std::string text;
  for (int band = 0; band < 10; ++band) text += std::to_string(0.4 + 0.2 * band) + " 0.3 0.5\n";
  EXPECT_THAT(refusal_of([&] { read(text, {{10}, {}}); }), HasSubstr("could be wavelengths or a spectrum"));
}

using RealSpectra = WithRealData;

TEST_F(RealSpectra, ComeFromMatlabFilesAndEnviLibraries) {
  const auto read = [](const std::string& name, Index bands) {
    return io::read_spectra(io::SpectraSource(data("hsi/" + name)), {{bands}, {}});
  };
  EXPECT_EQ(read("Jasper_GT.mat", 198).values.rows(), 4);
  EXPECT_EQ(read("Cuprite_GT_nEnd12.mat", 224).values.rows(), 12);
  EXPECT_EQ(read("USGS_1995_Library.mat", 224).values.rows(), 498);
  EXPECT_EQ(read("formats/bundles.mat:bundle", 144).values.rows(), 50);
  const auto library = read("formats/s06av95a_envi.sli", 224);
  EXPECT_EQ(library.names.size(), 1365);
  EXPECT_EQ(std::ranges::count_if(library.values.values(), [](double value) { return std::isnan(value); }), 50067);
  EXPECT_THAT(refusal_of([&] { read("Jasper_GT.mat", 156); }), HasSubstr("M (198 x 4 float64)"));
}

}  // namespace
}  // namespace tessera::test
