#include <numeric>

#include "tests/stereo/scene.hpp"

namespace tessera::test {
namespace {

class IpuRun : public InFolder {
 public:
  static std::string core(const std::string& name) { return source_folder() / "configs/ipu" / (name + ".toml"); }
  Json ipu(const Words& arguments, int ranks = 1, int code = 0) const {
    return run_into(result, Words{"ipu"} + arguments, ranks, code);
  }
  std::string refusal(const std::string& core_file, const Words& flags = {}) const {
    return refusal_in(*this, Words{"ipu", "--core", core_file} + pair + flags);
  }
  std::string refusal_of_change(const std::string& from, const std::string& to) const {
    return refusal(write("changed.toml", replaced(contents_of(core("chosen")), from, to)));
  }

  const Words pair = write_pair(*this, box_scene({12, 70}, 2, 9));
  const std::string result = at("result.h5");
};

struct Row {
  const char* core;
  double cycles;
  double area_percent;
};

class Table71 : public IpuRun, public ::testing::WithParamInterface<Row> {};

TEST_P(Table71, ComputesTheStereoJobsMapInAboutTheThesissCycles) {
  const auto vga = write_pair(*this, box_scene({480, 640}, 9, 63));
  const auto summary = ipu(vga + Words{"--core", core(GetParam().core), "--disparities", "64"});
  run_into(at("census.h5"),
           Words{"stereo", "--method", "census", "--disparities", "64", "--pattern", summary.at("pattern")} + vga);
  EXPECT_TRUE(map_in(result) == map_in(at("census.h5")));
  EXPECT_NEAR(summary.at("cycles").get<double>() / GetParam().cycles, 1, 0.15);
  EXPECT_NEAR(summary.at("area_percent"), GetParam().area_percent, 1);
}

INSTANTIATE_TEST_SUITE_P(Ipu, Table71,
                         ::testing::Values(Row{"original", 245572800, 0}, Row{"accelerator", 124225553, 22},
                                           Row{"sparse-census", 108148591, 22},
                                           Row{"hamming-instruction", 93638976, 22.32}, Row{"bamem", 72482559, 90.75},
                                           Row{"merged", 42258025, 90.75}, Row{"no-bamem-writes", 28749562, 90.75},
                                           Row{"vmem-as-bamem", 28749562, 90.75}, Row{"chosen", 13604245, 114.05}),
                         [](const auto& row) { return replaced(row.param.core, "-", "_"); });

TEST_F(IpuRun, TheFiguresAddUp) {
  const auto summary = ipu(pair + Words{"--core", core("chosen"), "--clock-mhz", "250", "--disparities", "20"});
  const auto cycles = Result(result).read_numbers("kernel_cycles");
  EXPECT_THAT(Result(result).read_texts("kernels"), ElementsAre("census", "match", "transpose", "dma"));
  EXPECT_EQ(std::accumulate(cycles.begin(), cycles.end(), 0.0), summary.at("cycles"));
  EXPECT_DOUBLE_EQ(summary.at("frames_per_second"), 250e6 / summary.at("cycles").get<double>());
  // Each image comes in three transfers of four lines, and the map leaves in three.
  EXPECT_EQ(summary.at("dma_startup_cycles"), 6 * 400 + 3 * 250);
  EXPECT_EQ(Result(result).indices("unit_operations").back(), 3 * 9 * 20) << "a box for each block and disparity";
  EXPECT_EQ(summary.at("bottleneck"), "accelerator");
}

TEST_F(IpuRun, PrintsTheInnerLoop) {
  const auto text = succeed(Words{"ipu", "-o", result, "--core", core("chosen"), "--schedule"} + pair).out;
  EXPECT_THAT(text, AllOf(HasSubstr("Issue slot 5"), HasSubstr("VMEM load"), HasSubstr("BAMEM load"),
                          HasSubstr("hamming"), HasSubstr("box")));
}

TEST_F(IpuRun, ASequenceAddsItsCyclesAndSkipsACorruptFrame) {
  const Words flags = {"--core", core("merged"), "--compress"};
  const Index cycles = ipu(pair + flags).at("cycles");
  const auto map = map_in(result);
  for (const auto* name : {"1", "2"}) write_pair(*this, box_scene({12, 70}, 2, 9), name);
  write("left/1.pgm", "junk");
  const auto summary = ipu(Words{at("left"), at("right")} + flags, 2, 3);
  EXPECT_EQ(summary.at("cycles"), 2 * cycles);
  const auto maps = map_in(result);
  EXPECT_EQ(maps[map.size()], no_disparity);
  EXPECT_TRUE(std::equal(map.rbegin(), map.rend(), maps.rbegin()));
}

TEST_F(IpuRun, SaysWhatIsNeededAndWhatThereIs) {
  EXPECT_THAT(refusal(core("chosen"), {"--accelerators", "0"}),
              AllOf(HasSubstr("1 accelerator unit"), HasSubstr("has 0")));
  EXPECT_THAT(refusal(core("hamming-instruction"), {"--hamming-units", "0"}), HasSubstr("1 hamming unit"));
  EXPECT_THAT(refusal(core("bamem"), {"--hamming-units", "5"}), HasSubstr("but there are 4"));
  EXPECT_THAT(refusal_of_change(R"(, "bamem")", ""), HasSubstr("1 bamem unit"));
  EXPECT_THAT(refusal_of_change("registers = 24", "registers = 3"),
              HasSubstr("registers in a slot, but the core has 3"));
  for (const auto* name : {"original", "chosen"}) {
    EXPECT_THAT(refusal(core(name), {"--width", "9000"}),
                AllOf(HasSubstr("9000 pixels wide"), HasSubstr("of VMEM, but the core has 2048")));
  }
  EXPECT_THAT(refusal(core("original"), {"--memory", "1K"}), HasSubstr("--memory"));
  EXPECT_THAT(refusal_in(*this, Words{"ipu"} + pair), HasSubstr("needs --core"));
}

TEST_F(IpuRun, NamesTheFaultsOfACoreFile) {
  EXPECT_THAT(refusal_of_change("registers", "regsters"),
              AllOf(HasSubstr("line 7"), HasSubstr("did you mean 'registers'")));
  EXPECT_THAT(refusal_of_change("lanes = 32", "lanes = 64"), HasSubstr("only 32 is emulated"));
  EXPECT_THAT(refusal_of_change("\"shuffle\"", "\"vmem\""), HasSubstr("one port"));
  EXPECT_THAT(refusal_of_change("vmem-as-bamem", "vmem_as_bamem"), HasSubstr("did you mean 'vmem-as-bamem'"));
  EXPECT_THAT(refusal_of_change("\nhamming =", "\n#"), HasSubstr("'hamming' is missing"));
}

}  // namespace
}  // namespace tessera::test
