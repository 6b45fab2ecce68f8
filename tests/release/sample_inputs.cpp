#include "tests/release/sample_inputs.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "io/export/quicklooks.hpp"
#include "tests/release/drawings.hpp"
#include "tests/stereo/scene.hpp"

namespace tessera::test {
namespace {

Words words_of(std::string_view line) {
  const auto words = split(line, ' ');
  return {words.begin(), words.end()};
}

}  // namespace

Json AtTheShell::type(std::string_view line, int code) {
  const auto finished = tessera(words_of(line) + Words{"--json"});
  if (finished.code != code) throw SystemError(fmt::format("{}: exited {}: {}", line, finished.code, finished.err));
  return Json::parse(finished.out);
}

std::string AtTheShell::refusal(std::string_view line) {
  const auto finished = tessera(words_of(line));
  EXPECT_EQ(finished.code, 2) << line;
  return finished.err;
}

bool AtTheShell::has_module(const std::string& name) {
  return exists(Path(program()).replace_filename("tessera-" + name + ".so"));
}

void AtTheShell::write_tiles() {
  write("VOC2007/tile.xml", tile_model());
  for (unsigned seed = 0; seed < 8; ++seed) {
    const auto [image, labels] = draw_tile(seed);
    write(fmt::format("{}/{}.png", seed < 4 ? "train" : "val", seed), io::to_png(image));
    write(fmt::format("Annotations/{}.xml", seed), labels);
  }
  for (unsigned seed = 0; seed < 10; ++seed) {
    const auto [image, labels] = draw_tile(seed);
    write(fmt::format("signs/{}.png", seed), io::to_png(image));
    write(fmt::format("signs/{}.xml", seed), replaced(labels, "tile", "sign"));
  }
}

void AtTheShell::write_faces() {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const bool smiles = seed % 2 == 0;
    const auto [image, labels] = draw_face(seed, smiles);
    const auto name = fmt::format("{}/{}",
                                  seed < 2    ? "photos"
                                  : seed < 14 ? "300W"
                                  : smiles    ? "expressions/glad"
                                              : "expressions/calm",
                                  seed);
    write(name + ".png", io::to_png(image));
    write(name + ".pts", labels);
  }
  const auto mean = cartoon_points(0, 0);
  const auto smiling = cartoon_points(1, 0);
  std::string rows;
  for (const auto& point : mean) rows += fmt::format("{}\n", fmt::join(point, " "));
  write("pdm66/mean.txt", rows);
  rows.clear();
  for (int axis = 0; axis < 3; ++axis) {
    for (std::size_t i = 0; i < mean.size(); ++i) rows += fmt::format("{}\n", smiling[i][axis] - mean[i][axis]);
  }
  write("pdm66/basis.txt", rows);
  write("pdm66/variances.txt", "0.25\n");
}

void AtTheShell::write_pairs() {
  constexpr ImageSize size{24, 160};
  const auto pair = box_scene(size, 4, 9);
  for (const auto& [side, levels] : {std::pair("left", pair.left), {"right", pair.right}}) {
    for (const auto* name : {".png", "/000001.png", "/000002.png"})
      write(side + std::string(name), io::to_png(grey_image(size, levels)));
  }
  write("truth.pfm", io::to_pfm(std::vector<float>(size.pixels(), 4), size));
  write("calib.txt", "cam0=[100 0 80; 0 100 12; 0 0 1]\ncam1=[100 0 80; 0 100 12; 0 0 1]\nbaseline=100\nndisp=16\n");
  write("rig.yml",
        "P1: [100, 0, 80, 0, 0, 100, 12, 0, 0, 0, 1, 0]\nP2: [100, 0, 80, -10, 0, 100, 12, 0, 0, 0, 1, 0]\n");
}

void AtTheShell::write_sample_inputs() {
  copy(source_folder() / "configs", "configs", std::filesystem::copy_options::recursive);
  remove_all(folder / "configs/results");
  for (const auto* name : {"north", "south"}) {
    create_directories(folder / "archive" / name);
    type(fmt::format("synth -o archive/{}/scene.hdr --lines 12 --samples 16 --bands 24 --seed {}", name, int{name[0]}));
  }
  std::string absorption;
  for (int nm = 2100; nm <= 2450; nm += 10) absorption += fmt::format("{} -{}e-6\n", nm, nm % 17);
  write("ch4.txt", absorption);
  write_tiles();
  write_faces();
  write_pairs();
  for (unsigned seed = 0; const auto* subject : {"SA01", "SA02", "SA03", "SA04", "SA08"}) {
    for (const bool falls : {false, true})
      write(fmt::format("sisfall/{}/{:d}.csv", subject, falls), recording_csv(seed++, falls));
  }
  for (const auto* name : {"walk.csv", "recordings/walk.csv"}) write(name, recording_csv(12, true));
  for (const auto* kind : {"rows", "columns"}) write_pictures("pictures", kind, 12, 1);
  for (const auto* kind : {"rows", "columns", "checks"}) write_pictures("new", kind, 1, 2);
}

}  // namespace tessera::test
