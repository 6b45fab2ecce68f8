// The seeds of the parsers, saved again as people, Windows and spreadsheets save them.
#include <fmt/format.h>

#include <functional>
#include <map>

#include "io/annotations/annotations.hpp"
#include "io/calibration/calibration.hpp"
#include "io/cubes/band_list.hpp"
#include "io/cubes/envi.hpp"
#include "io/faces/box_table.hpp"
#include "io/faces/labels.hpp"
#include "io/gases/gas_tables.hpp"
#include "io/recordings/recording_file.hpp"
#include "io/spectra/classes.hpp"
#include "io/spectra/spectra.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

std::map<std::string, std::string> variants_of(const std::string& text) {
  std::string upper = text;
  for (char& letter : upper) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  std::string wide = "\xFF\xFE";
  for (const char letter : text) wide += {letter, '\0'};
  return {{"byte-order mark", "\xEF\xBB\xBF" + text},
          {"CRLF", replaced(text, "\n", "\r\n")},
          {"CR", replaced(text, "\n", "\r")},
          {"empty rows", "\n" + replaced(text, "\n", "\n\n") + " \n"},
          {"trailing blanks", replaced(text, "\n", " \t\n")},
          {"no last line end", text.substr(0, text.size() - 1)},
          {"upper case", upper},
          {"semicolons", replaced(text, ",", ";")},
          {"tabs for commas", replaced(text, ",", "\t")},
          {"commas for blanks", text.find(',') == std::string::npos ? replaced(text, " ", ",") : text},
          {"decimal commas", replaced(replaced(text, ",", ";"), ".5", ",5")},
          {"UTF-16", wide}};
}

class SavedFiles : public InFolder {
 public:
  /// Each variant must give what the clean text gives, but for those in `refused`, which must give that message.
  void check(const std::string& name, const std::string& clean, const std::function<std::string(const Path&)>& read,
             std::map<std::string, std::string> refused = {}) const {
    refused.emplace("UTF-16", "save it as UTF-8");
    const auto expected = read(write(name, clean));
    for (const auto& [variant, text] : variants_of(clean)) {
      SCOPED_TRACE(name + ": " + variant);
      const auto path = write(name, text);
      if (refused.contains(variant)) {
        EXPECT_THAT(refusal_of([&] { read(path); }), AllOf(HasSubstr(name), HasSubstr(refused[variant])));
      } else {
        EXPECT_NO_THROW(EXPECT_EQ(read(path), expected));
      }
    }
  }

  static std::string seed(const std::string& name) { return contents_of(source_folder() / "tests/fuzz/seeds" / name); }
};

template <class Range>
std::string listed(const Range& values) {
  return fmt::format("[{}]", fmt::join(values, " "));
}

TEST_F(SavedFiles, EnviHeader) {
  write("cube.img", std::string(136, 1));
  const auto read = [](const Path& path) {
    const auto cube = io::open_envi(path).cube;
    return fmt::format("{} {} {} {} {} {}", cube.layout.lines, cube.layout.line_bytes(), cube.scale, cube.no_data,
                       listed(cube.wavelengths), listed(cube.flagged_bands));
  };
  check("cube.hdr", seed("envi_header/cube"), read);
}

TEST_F(SavedFiles, AnEnviKeyMayHoldNoBreakSpaces) {
  EXPECT_EQ(io::EnviHeader("ENVI\nreflectance\u00A0scale factor\u00A0= 100").real("reflectance scale factor"), 100);
}

TEST_F(SavedFiles, WavelengthsAreNoSpectrumBelowUnitsOrBesideAnEmptyColumn) {
  for (const std::string heading : {"wavelength,sand\n(nm),-\n", "wavelength,sand,soil\n"}) {
    const auto spectra = io::read_spectra(io::SpectraSource(write("a.csv", heading + "400,0.1\n500,0.5\n600,0.4")), {});
    EXPECT_THAT(spectra.wavelengths, ElementsAre(400, 500, 600));
    EXPECT_THAT(spectra.names, ElementsAre("sand"));
  }
}

TEST_F(SavedFiles, Calibrations) {
  const auto read = [](const Path& path) {
    const auto rig = io::read_calibration(path, {{480, 640}}).rig;
    return fmt::format("{} {} {} {}", rig.focal_px, rig.baseline_m, rig.disparity_offset_px, rig.size.rows);
  };
  check("calib.txt", seed("calibration/middlebury"), read, {{"decimal commas", "decimal mark"}});
  check("kitti.txt", seed("calibration/kitti"), read);
  const std::string invalid = "line 9: is not YAML";
  check("rig.yml", seed("calibration/yaml"), read,
        {{"semicolons", invalid}, {"tabs for commas", invalid}, {"decimal commas", invalid}});
}

TEST_F(SavedFiles, Pts) {
  const auto read = [](const Path& path) {
    std::string text;
    for (const auto& point : io::read_pts(path)) text += fmt::format("{} {}\n", point.x, point.y);
    return text;
  };
  check("face.pts", seed("pts/face"), read, {{"decimal commas", "decimal point"}});
}

TEST_F(SavedFiles, GasTables) {
  check("gas.csv", "nm,0,500\n2290.5,1.5,1.25\n2298,1.25,1.125\n", [](const Path& path) {
    const auto table = io::read_gas_table(path);
    return listed(table.wavelengths_nm) + listed(table.concentrations) + listed(table.values.values());
  });
}

TEST_F(SavedFiles, BandListsMayHaveRemarksButNoBadFirstRow) {
  const auto read = [](const Path& path) {
    const auto list = io::read_band_list(path, "");
    return listed(list.wavelengths) + listed(list.widths);
  };
  const std::string table = "name,wavelength,fwhm,remarks\nB1,400.5,10,dim\nB2,410.5,11,\nB3,420.5,12,fine\n";
  EXPECT_EQ(read(write("bands.csv", table)), "[400.5 410.5 420.5][10 11 12]");
  check("bands.csv", table, read);
  EXPECT_THAT(refusal_of([&] { read(write("bands.csv", replaced(table, "400.5", "n/a"))); }),
              HasSubstr("line 2: 'n/a', under wavelength, is no number"));
}

TEST_F(SavedFiles, NoiseTablesMayHaveRemarksButNoBadFirstRow) {
  const auto read = [](const Path& path) { return std::to_string(io::read_noise(path, {2290.5}).at(0).offset); };
  const std::string table = "wavelength,sigma,notes\n2290.5,0.25,dim\n2298,1.5,\n2305,2,fine\n";
  EXPECT_EQ(read(write("noise.csv", table)), "0.250000");
  EXPECT_EQ(read(write("noise.csv", "sigma,wavelength\n0.25,2290.5\n1.5,2298\n")), "0.250000");
  check("noise.csv", table, read);
  EXPECT_THAT(refusal_of([&] { read(write("noise.csv", "nm,sigma\nn/a,0.25\n2291,1\n2298,1\n")); }),
              HasSubstr("line 2 starts with 'n/a'"));
}

TEST_F(SavedFiles, ClassesAreFoundBelowARowThatGroupsTheColumns) {
  const io::Spectra library{Matrix(3, 2), {"sand", "clay", "oak"}, {}};
  for (const std::string heading : {"name,site,class", "name,site,kind"}) {
    const auto path = write("classes.csv", "Details,Values,\n" + heading + "\noak,2,tree\nclay,1,soil\nsand,1,soil\n");
    EXPECT_EQ(listed(io::read_classes(io::SpectraSource(path), library)), "[soil soil tree]");
  }
}

TEST_F(SavedFiles, AClassNameMayHoldNoBreakSpaces) {
  EXPECT_EQ(io::common_class_name("Traffic\u00A0light"), "trafficlight");
}

TEST_F(SavedFiles, Tables) {
  check("spectra.csv", "wavelength,sand,soil\n400,0.1,0.5\n500,0.5,0.25\n600,0.4,0.3\n",
        [](const Path& path) {
          const auto spectra = io::read_spectra(io::SpectraSource(path), {});
          return listed(spectra.values.values()) + listed(spectra.wavelengths);
        },
        {{"decimal commas", "holds a comma where others hold a point"}});
  check("boxes.csv", "name,box_x0,box_y0,box_x1,box_y1\n7,10,20,110.5,130\n", [](const Path& path) {
    const auto box = io::BoxTable(path).boxes_of("7.png").at(0);
    return listed(std::array{box.x0, box.y0, box.x1, box.y1});
  });
  check("walk.csv", "time_ms,ax,ay,az,label\n0,0.5,1,0,BKG\n10,1.5,1,0,FALL\n20,0,1,2,BKG\n", [](const Path& path) {
    const auto file = io::read_recording(path, path, {});
    return listed(file.times) + listed(file.accelerations) + std::to_string(file.labels.at(1));
  });
}

TEST_F(SavedFiles, CampaignsAndTheirInputs) {
  write("1", "");
  check("inputs.csv", "cube,rate,count\n1,0.5,3\n1,1.5,auto\n", [&](const Path& /*path*/) {
    return fuzz::tasks_of(write("campaign.toml", "job = 'job'\ninputs = 'inputs.csv'\noutput = '2'"));
  });
  const std::string invalid = "is not valid TOML";
  check("campaign.toml", "job = 'job'\ninputs = '1'\noutput = '2'\n[sweep]\nrate = [0.5, 2]\nreduce = 'mpi'\n",
        fuzz::tasks_of,
        {{"CR", invalid}, {"semicolons", invalid}, {"tabs for commas", invalid}, {"decimal commas", invalid}});
}

}  // namespace
}  // namespace tessera::test
