#include "io/memory_input.hpp"

#include <numeric>

#include "base/folders.hpp"
#include "io/cubes/cube_file.hpp"
#include "io/images/image_file.hpp"
#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

/// Counts from 0 in memory.
template <class T>
Array counting(const std::string& name, const std::vector<Dimension>& dimensions, SampleType type) {
  Array array{{name, dimensions, "", ""}, type};
  array.values.reset(new std::byte[bytes_of<T>(array.spec.size())]);
  std::iota(reinterpret_cast<T*>(array.values.get()), reinterpret_cast<T*>(array.values.get()) + array.spec.size(), 0);
  return array;
}

std::shared_ptr<ArraySet> set_of(std::vector<Array> arrays) {
  return std::make_shared<ArraySet>(ArraySet{std::move(arrays), {}});
}

TEST(MemoryInputs, ACubeOfAnyStridesIsReadByItsAxesNames) {
  // In memory it is (y, x, band), with its lines in reverse.
  auto array = counting<std::int16_t>("cube", {{"band", 4}, {"y", 2}, {"x", 3}}, SampleType::int16);
  array.strides_bytes = {2, -24, 8};
  array.values = {array.values, array.values.get() + 24};
  array.numeric_attributes["scale_factor"] = {0.5};
  io::MemoryInputs inputs;
  const auto cube = io::open_cube({.path = inputs.add("cube", set_of({array}))}).cube;
  ASSERT_THAT(cube.layout, testing::FieldsAre(2, 3, 4, SampleType::int16, testing::_));
  EXPECT_EQ(cube.gain(0), 0.5);
  EXPECT_EQ(cube.preloaded, nullptr);
  std::vector<std::int16_t> samples(24);
  cube.read({0, 2}, reinterpret_cast<std::byte*>(samples.data()));
  for (Index i = 0; i < 24; ++i) EXPECT_EQ(samples[cube.layout.offset(1 - i / 12, i / 4 % 3, i % 4)], i);
}

TEST(MemoryInputs, ADenseCubeIsUsedWhereItLies) {
  const auto array = counting<float>("cube", {{"y", 2}, {"x", 3}, {"band", 4}}, SampleType::float32);
  io::MemoryInputs inputs;
  EXPECT_EQ(io::open_cube({.path = inputs.add("cube", set_of({array}))}).cube.preloaded, array.values.get());
}

TEST(MemoryInputs, ImagesTablesAndFoldersLastAsLongAsTheirHolder) {
  Path folder;
  {
    io::MemoryInputs inputs;
    folder = inputs.folder();
    const auto rgba = counting<std::uint8_t>("", {{"", 1}, {"", 2}, {"", 4}}, SampleType::uint8);
    const auto image = io::read_image(inputs.add("set/10", set_of({rgba})));
    EXPECT_THAT(std::vector(image.samples<std::uint8_t>().begin(), image.samples<std::uint8_t>().end()),
                ElementsAre(0, 1, 2, 4, 5, 6));
    const auto matrix = inputs.add("set/9", set_of({counting<Index>("", {{"", 2}, {"", 2}}, SampleType::int64)}));
    EXPECT_EQ(read_text(matrix, mebibyte), "0,1\n2,3\n");
    EXPECT_THAT(refusal_of([&] { io::read_image(matrix); }), HasSubstr("set/9: holds int64"));
    const Array names{.spec = {"name", {{"row", 2}}, ""}, .texts = {"a,b", "c"}};
    const auto table = inputs.add("table", set_of({names, counting<float>("x", {{"row", 2}}, SampleType::float32)}));
    EXPECT_EQ(read_text(table, mebibyte), "name,x\n\"a,b\",0\nc,1\n");
    EXPECT_EQ(read_text(inputs.add("note.txt", "text"), mebibyte), "text");
    EXPECT_THAT(folders_in(folder), ElementsAre(folder / "set"));
    EXPECT_THAT(paths_in(folder / "set"), ElementsAre(matrix, folder / "set/10"));
  }
  EXPECT_FALSE(is_folder(folder));
  EXPECT_FALSE(is_file(folder / "table"));
}

}  // namespace
}  // namespace tessera::test
