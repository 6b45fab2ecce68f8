#include "io/result/stored_result.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "io/result/format_version.hpp"

namespace tessera::io {
namespace {

std::string makers(const std::vector<std::string>& jobs) {
  if (jobs.empty()) return "tessera info says what it is";
  return fmt::format("tessera {} makes one", fmt::join(jobs, " or tessera "));
}

const Path& checked_as_hdf5(const Path& path, const std::vector<std::string>& jobs, const std::string& role) {
  constexpr std::string_view signature = "\x89HDF\r\n\x1a\n";
  const auto file = File::open_input(path);
  std::string start(std::min(file.size(), std::ssize(signature)), '\0');
  file.read(0, std::as_writable_bytes(std::span(start)));
  if (start == signature) return path;
  throw InputError(fmt::format("{}: is not {}, nor any HDF5 file; {}", path.string(), role, makers(jobs)));
}

}  // namespace

StoredResult::StoredResult(const Path& path, const std::vector<std::string>& jobs, const std::string& role)
    : path_(path), file_(checked_as_hdf5(path, jobs, role)) {
  refuse_newer_format(file_, path);
  const auto version = file_.number_attribute("/", "format_version");
  const auto job = file_.text_attribute("/", "job");
  if (version.empty() || job.empty()) {
    throw InputError(fmt::format("{}: is not {}, nor any result of Tessera; {}", path.string(), role, makers(jobs)));
  }
  job_ = job.front();
  if (!jobs.empty() && std::ranges::count(jobs, job_) == 0) {
    throw InputError(fmt::format("{}: is a result of {}, not {}; {}", path.string(), job_, role, makers(jobs)));
  }
}

void StoredResult::refuse_as_damaged(const std::string& cause) const {
  throw InputError(fmt::format("{}: is damaged: {}", path_.string(), cause));
}

bool StoredResult::has(const std::string& dataset) const {
  return std::ranges::count(file_.datasets(), "/" + dataset, &ArrayInfo::name) > 0;
}

const ArrayInfo& StoredResult::info(const std::string& dataset, const std::vector<Index>& expected) const {
  const auto found = std::ranges::find(file_.datasets(), "/" + dataset, &ArrayInfo::name);
  if (found == file_.datasets().end()) refuse_as_damaged(fmt::format("it has no /{}", dataset));
  const auto fits = [](Index extent, Index wanted) { return wanted == any_extent || extent == wanted; };
  if (!expected.empty() && !std::ranges::equal(found->shape, expected, fits)) {
    std::vector<std::string> extents;
    for (const Index extent : expected) extents.push_back(extent == any_extent ? "N" : std::to_string(extent));
    refuse_as_damaged(fmt::format("{} should be {}", found->describe(), fmt::join(extents, " x ")));
  }
  // A little over the most that deflate can pack, so that a damaged header cannot ask for all memory.
  constexpr double max_values_per_byte = 1100;
  if (found->size() > max_values_per_byte * static_cast<double>(stamp_of(path_).bytes)) {
    refuse_as_damaged(fmt::format("{} is larger than the file", found->describe()));
  }
  return *found;
}

const std::vector<Index>& StoredResult::shape(const std::string& dataset, const std::vector<Index>& expected) const {
  return info(dataset, expected).shape;
}

template <class T>
std::vector<T> StoredResult::read(const std::string& dataset, const std::vector<Index>& expected,
                                  SampleType type) const {
  const auto& array = info(dataset, expected);
  if (!array.type || array.shape.empty()) refuse_as_damaged(array.describe() + " should be an array of numbers");
  std::vector<T> values(static_cast<std::size_t>(array.size()));
  if (!values.empty())
    file_.read_box(array.name, std::vector<Index>(array.shape.size()), array.shape, type, values.data());
  return values;
}

std::vector<float> StoredResult::floats(const std::string& dataset, const std::vector<Index>& expected) const {
  return read<float>(dataset, expected, SampleType::float32);
}

std::vector<double> StoredResult::doubles(const std::string& dataset, const std::vector<Index>& expected) const {
  return read<double>(dataset, expected, SampleType::float64);
}

std::vector<Index> StoredResult::indices(const std::string& dataset, const std::vector<Index>& expected) const {
  return read<Index>(dataset, expected, SampleType::int64);
}

std::vector<std::string> StoredResult::texts(const std::string& dataset, Index expected) const {
  const auto& array = info(dataset, {expected});
  if (array.shape.front() == 0) return {};
  auto texts = file_.read_texts(array.name);
  if (texts.empty()) refuse_as_damaged(array.describe() + " should hold text");
  return texts;
}

double StoredResult::number(const std::string& dataset) const {
  const auto& array = info(dataset, {});
  if (!array.type || !array.shape.empty()) refuse_as_damaged(array.describe() + " should be one number");
  return file_.read_numbers(array.name).front();
}

std::string StoredResult::text_attribute(const std::string& name, const std::string& dataset) const {
  const auto texts = file_.text_attribute("/" + dataset, name);
  if (texts.size() != 1) refuse_as_damaged(fmt::format("its attribute {} should be a text", name));
  return texts.front();
}

double StoredResult::number_attribute(const std::string& name) const {
  const auto numbers = file_.number_attribute("/", name);
  if (numbers.size() != 1) refuse_as_damaged(fmt::format("its attribute {} should be a number", name));
  return numbers.front();
}

Json StoredResult::json_attribute(const std::string& name) const {
  auto json = Json::parse(text_attribute(name), nullptr, false);
  if (!json.is_object()) refuse_as_damaged(fmt::format("its attribute {} is not a JSON object", name));
  return json;
}

}  // namespace tessera::io
