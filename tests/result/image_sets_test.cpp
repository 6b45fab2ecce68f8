#include "jobs/image_source.hpp"
#include "team/team.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/images.hpp"

namespace tessera::test {
namespace {

class ImageSets : public InFolder {
 public:
  std::string add_image(const std::string& name, std::uint8_t level = 0) const {
    create_directories(Path(at(name)).parent_path());
    return write(name, as_pnm(grey_image({1, 1}, {level})));
  }

  std::vector<std::string> stems(const std::vector<Path>& inputs) {
    const io::ImageSet set(inputs, team);
    std::vector<std::string> stems;
    for (Index image = 0; image < set.size(); ++image) stems.push_back(io::stem_of(set.name(image)));
    return stems;
  }

  Team team{Placement{}};
};

TEST_F(ImageSets, InputsExpandInTheOrderGiven) {
  for (const auto* name : {"a/10.pgm", "a/9.pgm", "b/x.pgm", "b/y.pgm"}) add_image(name);
  ffmpeg({"-f", "lavfi", "-i", "testsrc=size=32x32", "-frames:v", "4", "-c:v", "ffv1", at("v.mkv")});
  const std::vector<Path> inputs{at("b/y.pgm"), at("a"), at("v.mkv"), at("b/x*")};
  EXPECT_THAT(stems(inputs), ElementsAre("y", "9", "10", "v_000000", "v_000001", "v_000002", "v_000003", "x"));
  EXPECT_THAT(refusal_of([&] { stems({at("c.png")}); }), HasSubstr("c.png"));
}

TEST_F(ImageSets, ListsNameVocImagesOrPaths) {
  const auto first = add_image("JPEGImages/000005.jpg");
  const auto second = add_image("ImageSets/Main/my photo.png");
  const auto list = write("ImageSets/Main/car.txt",
                          "\xEF\xBB\xBF"
                          "000005 -1\r\n\r\n# note\r\n\"my photo.png\" \r\n7");
  EXPECT_THAT(io::image_set_files(std::vector<Path>{list}), ElementsAre(list, first, second, at("JPEGImages/7.jpg")));
  EXPECT_THAT(refusal_of([&] { stems({write("none.txt", "a\nb\n")}); }), HasSubstr("none of its 2 images exists"));
  EXPECT_THAT(refusal_of([&] { stems({write("empty.txt", "\n")}); }), HasSubstr("names no images"));
}

TEST_F(ImageSets, AStreamUsesImagesInOrderAndSkipsBadOnes) {
  std::vector<Path> images;
  for (std::uint8_t level = 0; level < 9; ++level) images.emplace_back(add_image(std::to_string(level), level));
  write("2", "P5 1");
  write("7", as_pnm(grey_image({1, 2}, {7, 7})));
  const io::ImageSet set(images);
  std::vector<int> levels;
  const auto prepare = [&](Index index, const Image& image) {
    if (index == 4) throw InputError("too plain");
    return image.samples<std::uint8_t>()[0];
  };
  engine::Context context(team);
  context.begin_task({.memory_bytes = 2});
  ImageSource source(set, deal_images(team, set));
  engine::stream(context, source.prepared("test", prepare), {},
                 [&](engine::Batch<std::uint8_t>& one) { levels.push_back(one.front().item); });
  EXPECT_THAT(levels, ElementsAre(0, 1, 3, 5, 6, 8));
  EXPECT_THAT(source.skipped.reasons(), ElementsAre(testing::Key(2), testing::Pair(4, at("4") + ": too plain"),
                                                    testing::Pair(7, HasSubstr("--memory leaves"))));
}

}  // namespace
}  // namespace tessera::test
