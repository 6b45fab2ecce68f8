#include <numeric>

#include "engine/result.hpp"
#include "io/result/stored_result.hpp"
#include "jobs/declaration.hpp"
#include "team/team.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/result.hpp"

namespace tessera::test {
namespace {

class Results : public InFolder {
 public:
  static Schema schema() {
    return {dimension("xy", "axis"),
            table_rows("point", "point", "points"),
            {"points/image", {"point"}, "image", "", Role::none, SampleType::int64},
            {"points/place", {"point", "xy"}, "place", "px"},
            dimension("inputs", "input"),
            {"layer/*", {"inputs"}, "weights"}};
  }

  void write_result(const std::function<void(engine::Result&)>& fill, bool compress = false) const {
    Team team{Placement{}};
    Task task{{}, at("r.h5"), Parameters(with_common_parameters({})), "owner"};
    task.parameters.set("compress", compress);
    task.parameters.set("overwrite", true);
    const auto summarise = [&](tessera::Run& run) {
      fill(run.result);
      return Json::object();
    };
    engine::Context context(team);
    run_task(context, task, "train", schema, summarise).get();
  }

  static engine::Table add_points(engine::Result& file) {
    file.add("xy", std::vector<std::string>{"x", "y"});
    return file.add_table(file.table_spec("point"));
  }

  [[nodiscard]] io::StoredResult stored() const { return {at("r.h5"), {"train"}, "a model"}; }
};

TEST_F(Results, TablesKeepTheirRowsAcrossBlocks) {
  constexpr Index rows_per_item = 70'001;
  std::vector<Index> images;
  std::vector<float> places(3 * rows_per_item * 2);
  std::iota(places.begin(), places.end(), 0.F);
  for (const Index image : {0, 2, 3}) images.insert(images.end(), rows_per_item, image);
  for (const bool compress : {false, true}) {
    const auto fill = [&](engine::Result& file) {
      auto table = add_points(file);
      for (Index first = 0; first < std::ssize(images); first += rows_per_item) {
        table.append(images[first], std::span(images).subspan(first, rows_per_item),
                     std::span(places).subspan(2 * first, 2 * rows_per_item));
      }
    };
    write_result(fill, compress);
    EXPECT_TRUE(stored().indices("points/image") == images);
    EXPECT_TRUE(stored().floats("points/place", {io::any_extent, 2}) == places);
    EXPECT_TRUE(stored().indices("point") == first_indices(std::ssize(images)));
    EXPECT_THAT(Result(at("r.h5")).axis_names("points/place"), ElementsAre("point", "xy"));
    EXPECT_THAT(files(), ElementsAre("r.h5"));
  }
}

TEST_F(Results, TakeOnlyWhatTheSchemaHas) {
  EXPECT_THAT([&] { write_result([](engine::Result& file) { file.add("other", std::vector{1.0}); }); },
              ::testing::ThrowsMessage<Error>(HasSubstr("the schema of train lacks /other")));
}

TEST_F(Results, ATableMayBeEmpty) {
  write_result(add_points, true);
  EXPECT_THAT(stored().shape("points/place"), ElementsAre(0, 2));
}

TEST_F(Results, AFailureLeavesNoSpool) {
  const auto fill = [](engine::Result& file) {
    add_points(file).append(0, std::vector<Index>(mebibyte), std::vector<float>(2 * mebibyte));
    throw InputError("no good");
  };
  EXPECT_EQ(refusal_of([&] { write_result(fill); }), "no good");
  EXPECT_THAT(files(), IsEmpty());
}

TEST_F(Results, AreNotPublishedWithoutTheRowsOfARemovedSpool) {
  const auto fill = [&](engine::Result& file) {
    auto table = file.add_table(file.table_spec("point", {"points/place"}));
    const std::vector<Index> rows(1'000'000, 7);
    table.append(0, std::span(rows));
    remove_temporary_files(folder, "owner");
    table.append(1, std::span(rows).first(1));
  };
  EXPECT_THAT([&] { write_result(fill); }, ::testing::ThrowsMessage<Error>(HasSubstr("was removed")));
  EXPECT_THAT(names_in(folder), IsEmpty());
}

TEST_F(Results, ArraysAndAttributesAreReadBackOrRefusedByName) {
  write_result([](engine::Result& file) {
    file.add("inputs", std::vector<std::string>{"a", "b"});
    file.add("layer/weights", std::vector{0.5F, -2.F});
    file.set_attribute("note", "text");
    file.set_attribute("depth", Index{3});
    file.set_attribute("rate", 0.25);
  });
  const auto model = stored();
  EXPECT_THAT(model.floats("layer/weights", {2}), ElementsAre(0.5F, -2.F));
  EXPECT_THAT(model.texts("inputs"), ElementsAre("a", "b"));
  EXPECT_EQ(model.text_attribute("note"), "text");
  EXPECT_EQ(model.number_attribute("depth") + model.number_attribute("rate"), 3.25);
  EXPECT_EQ(model.json_attribute("summary")["job"], "train");
  EXPECT_THAT(refusal_of([&] { return model.floats("layer/weights", {3}); }), HasSubstr("should be 3"));
  EXPECT_THAT(refusal_of([&] { return model.floats("bias"); }), HasSubstr("r.h5: is damaged: it has no /bias"));
  EXPECT_THAT(refusal_of([&] { io::StoredResult(at("r.h5"), {"tune"}, "a pre-filter"); }),
              HasSubstr("is a result of train, not a pre-filter; tessera tune makes one"));
  EXPECT_THAT(refusal_of([&] { io::StoredResult(write("t.h5", "text"), {"tune"}, "a pre-filter"); }),
              HasSubstr("nor any HDF5 file"));
}

}  // namespace
}  // namespace tessera::test
