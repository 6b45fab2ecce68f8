#include "io/matlab/reader.hpp"

#include <fmt/core.h>
#include <matio.h>

#include <algorithm>
#include <array>
#include <climits>
#include <map>

#include "base/paths.hpp"
#include "io/hdf5/library.hpp"
#include "io/matlab/version5.hpp"

namespace tessera::io {
namespace {

/// matio reports some damage only to its log. Guarded by the libraries' lock.
std::string& first_complaint() {
  static std::string complaint;
  return complaint;
}

// NOLINTNEXTLINE(readability-non-const-parameter): matio fixes the signature
void note_complaint(int /*level*/, char* message) {
  if (first_complaint().empty()) first_complaint() = message;
}

ArrayInfo describe_variable(const matvar_t& variable) {
  using enum SampleType;
  static const std::map<matio_classes, SampleType> types = {
      {MAT_C_INT8, int8},      {MAT_C_UINT8, uint8},   {MAT_C_INT16, int16}, {MAT_C_UINT16, uint16},
      {MAT_C_INT32, int32},    {MAT_C_UINT32, uint32}, {MAT_C_INT64, int64}, {MAT_C_UINT64, uint64},
      {MAT_C_SINGLE, float32}, {MAT_C_DOUBLE, float64}};
  ArrayInfo info{variable.name == nullptr ? "" : variable.name, {}, std::nullopt, "not numeric"};
  if (variable.dims != nullptr) info.shape.assign(variable.dims, variable.dims + variable.rank);
  const auto type = types.find(variable.class_type);
  if (variable.isComplex != 0) {
    info.type_name = "complex";
  } else if (variable.isLogical != 0) {
    if (variable.class_type == MAT_C_UINT8) info.type = uint8;
    info.type_name = "logical";
  } else if (type != types.end()) {
    info.type = type->second;
    info.type_name = name_of(type->second);
  }
  return info;
}

/// `work` returns whether matio said that it succeeded.
void guarded(const Path& path, const std::function<bool()>& work) {
  const auto lock = lock_format_libraries();
  Mat_LogInitFunc("tessera", note_complaint);
  first_complaint().clear();
  if (work() && first_complaint().empty()) return;
  throw InputError(fmt::format("{}: is damaged, or is no MATLAB file{}", path.string(),
                               first_complaint().empty() ? "" : " (" + first_complaint() + ")"));
}

}  // namespace

struct MatlabReader::State {
  explicit State(Path path) : path(std::move(path)) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    const auto lock = lock_format_libraries();
    for (const auto& [name, variable] : variables) Mat_VarFree(variable);
    if (file != nullptr) Mat_Close(file);
  }

  Path path;
  mat_t* file = nullptr;
  std::multimap<std::string, matvar_t*> variables;
  std::vector<ArrayInfo> arrays;
};

MatlabReader::MatlabReader(const Path& path) : state_(std::make_unique<State>(path)) {
  File::open_input(path);
  auto& state = *state_;
  guarded(path, [&] {
    state.file = Mat_Open(path.c_str(), MAT_ACC_RDONLY);
    if (state.file == nullptr) return false;
    if (Mat_GetVersion(state.file) == MAT_FT_MAT5) check_version_5(path);
    while (matvar_t* variable = Mat_VarReadNextInfo(state.file)) {
      state.arrays.push_back(describe_variable(*variable));
      state.variables.emplace(state.arrays.back().name, variable);
    }
    // An object that matio cannot describe does not spoil the arrays beside it.
    if (!state.arrays.empty()) first_complaint().clear();
    return true;
  });
}

MatlabReader::~MatlabReader() = default;

const std::vector<ArrayInfo>& MatlabReader::arrays() const { return state_->arrays; }

void MatlabReader::read_slices(const ArrayInfo& array, Index first, Index count, void* values) const {
  if (std::ranges::max(array.shape) > INT_MAX) {
    throw InputError(fmt::format("{}: {} has an axis longer than 2^31", state_->path.string(), array.describe()));
  }
  std::vector<int> start(array.shape.size(), 0);
  std::vector<int> stride(array.shape.size(), 1);
  std::vector<int> edge(array.shape.begin(), array.shape.end());
  start.back() = static_cast<int>(first);
  edge.back() = static_cast<int>(count);
  matvar_t* const variable = state_->variables.find(array.name)->second;
  guarded(state_->path, [&] {
    return Mat_VarReadData(state_->file, variable, values, start.data(), stride.data(), edge.data()) == 0;
  });
}

std::vector<double> MatlabReader::read_numbers(const ArrayInfo& array) const {
  return with_sample_type(array.type.value(), [&]<class Sample>(Sample) {
    std::vector<Sample> stored(static_cast<std::size_t>(array.size()));
    if (!stored.empty()) read_slices(array, 0, array.shape.back(), stored.data());
    return std::vector<double>(stored.begin(), stored.end());
  });
}

std::optional<MatlabValue> read_matlab_variable(const Path& path, const std::string& name, Index max_bytes) {
  if (File::open_input(path).size() > max_bytes) {
    throw InputError(fmt::format("{}: is over the limit of {} MiB", path.string(), max_bytes / mebibyte));
  }
  // matio takes any other file for version 4, which has no structs, and allocates what its first bytes seem to claim.
  using namespace std::string_view_literals;
  const auto header = first_bytes(path, 128);
  const auto ends_header = [&](std::string_view version) { return header.size() == 128 && header.ends_with(version); };
  if (std::ranges::none_of(std::array{"\0\1IM"sv, "\1\0MI"sv, "\0\2IM"sv, "\2\0MI"sv}, ends_header))
    throw InputError(fmt::format("{}: is damaged, or is no MATLAB file of version 5 or later", path.string()));
  std::optional<MatlabValue> value;
  guarded(path, [&] {
    const std::unique_ptr<mat_t, int (*)(mat_t*)> file(Mat_Open(path.c_str(), MAT_ACC_RDONLY), Mat_Close);
    if (!file) return false;
    if (Mat_GetVersion(file.get()) == MAT_FT_MAT5) check_version_5(path, max_bytes);
    const auto release = [](matvar_t* variable) {
      const auto lock = lock_format_libraries();
      Mat_VarFree(variable);
    };
    if (matvar_t* variable = Mat_VarRead(file.get(), name.c_str()))
      value.emplace(std::shared_ptr<matvar_t>(variable, release));
    return true;
  });
  return value;
}

}  // namespace tessera::io
