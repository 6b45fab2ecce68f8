#include "tests/faces/runs.hpp"

#include <sys/file.h>

#include "io/images/frame_files.hpp"

namespace tessera::test {

std::string FaceRuns::unpack(const std::string& archive) const {
  if (create_directories(folder / archive))
    require(Process(Words{"tar", "-xf", data("faces/" + archive + ".tar.xz"), "-C", at(archive)}).wait().code == 0,
            "cannot unpack");
  return at(archive);
}

Words FaceRuns::test_images(std::size_t count) const {
  auto images = io::frame_files(unpack("test_lfpw") + "/lfpw/testset");
  images.resize(count);
  return {images.begin(), images.end()};
}

std::string FaceRuns::model() const {
  const auto path = Path(program()).replace_filename("face-model-of-the-tests.h5");
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> lock(std::fopen((path.string() + ".lock").c_str(), "we"),
                                                             std::fclose);
  require(lock != nullptr && ::flock(::fileno(lock.get()), LOCK_EX) == 0, "cannot lock the tests' model");
  if (stamp_of(path).changed_ns < stamp_of(program()).changed_ns) {
    succeed({"landmarks-train", unpack("train_afw"), "--shape-model", data("faces/pdm66"), "--perturbations", "8", "-o",
             path, "--overwrite"});
  }
  return path;
}

std::string FaceRuns::fit(const std::string& name, const Words& arguments, int ranks) const {
  succeed(Words{"landmarks", "--model", model(), "-o", at(name)} + arguments, ranks);
  return at(name);
}

std::string FaceRuns::refusal(const std::string& job, const Words& arguments, int ranks) const {
  const auto finished = tessera(Words{job, "-o", at("refused.h5")} + arguments, ranks);
  EXPECT_EQ(finished.code, 2) << finished.err;
  EXPECT_FALSE(exists(folder / "refused.h5"));
  return finished.err;
}

}  // namespace tessera::test
