#include <algorithm>
#include <cstring>

#include "engine/gpu_arrays.hpp"
#include "engine/store.hpp"
#include "team/team.hpp"

namespace tessera::engine {
namespace {

Index bytes_in(const Array& array) { return array.values ? array.spec.size() * sample_bytes(array.type) : 0; }

class MemoryStore : public Store {
 public:
  MemoryStore(Team& team, std::shared_ptr<ArraySet> set, std::optional<int> card)
      : team_(team), set_(std::move(set)), card_(card) {
    if (card && team.size() > 1) throw InputError("maps stay on the GPU only where one rank does the work");
    *set_ = {};
  }

  void add_map(const ArraySpec& spec, SampleType type, const std::vector<Index>& chunk) override {
    if (!card_) return add_column(spec, type, chunk);
    set_->arrays.push_back({spec, type, allocate_on_card(*card_, spec.size() * sample_bytes(type))});
    set_->arrays.back().is_on_gpu = true;
  }

  void write(const std::string& name, int axis_from_last, LineRange range, const void* values) override {
    const auto array = std::ranges::find_if(set_->arrays, [&](const Array& one) { return one.spec.name == name; });
    if (array->is_on_gpu) return write_on_gpu(*array, axis_from_last, range, values);
    const auto copy = [&](Index offset, std::span<const std::byte> bytes) {
      if (team_.is_first()) return static_cast<void>(std::ranges::copy(bytes, array->values.get() + offset));
      const SentRun run{array - set_->arrays.begin(), offset, std::ssize(bytes)};
      unsent_.append(reinterpret_cast<const char*>(&run), sizeof run);
      unsent_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    };
    for_each_run(array->spec.shape(), sample_bytes(array->type), axis_from_last, range, values, copy);
  }

  void end_maps() override {
    team_.collect(std::exchange(unsent_, {}), [&](const std::string& runs) {
      SentRun run{};
      for (std::size_t at = 0; at < runs.size(); at += sizeof run + run.bytes) {
        std::memcpy(&run, &runs[at], sizeof run);
        std::memcpy(set_->arrays[run.array].values.get() + run.offset, &runs[at + sizeof run], run.bytes);
      }
    });
    if (!team_.is_first()) discard();
  }

  void add_column(const ArraySpec& spec, SampleType type, const std::vector<Index>& /*chunk*/) override {
    auto& array = set_->arrays.emplace_back(Array{spec, type});
    if (team_.is_first()) array.values.reset(new std::byte[spec.size() * sample_bytes(type)]);
  }

  void add_array(const ArraySpec& spec, SampleType type, const void* values) override {
    add_column(spec, type, {});
    const auto& array = set_->arrays.back();
    std::copy_n(static_cast<const std::byte*>(values), bytes_in(array), array.values.get());
  }

  void add_texts(const ArraySpec& spec, const std::vector<std::string>& texts) override {
    set_->arrays.push_back({.spec = spec, .texts = texts});
  }

  void set_attribute(const std::string& name, const RootAttribute& value) override { set_->attributes[name] = value; }

  Index bytes() override {
    Index bytes = 0;
    for (const auto& array : set_->arrays) bytes += bytes_in(array);
    return bytes;
  }

  void discard() override { *set_ = {}; }

  Path add_companion(const Path& /*final_path*/) override {
    throw InputError("this writes a second file beside its result, so it needs an output file");
  }

 private:
  /// Heads the bytes that another rank has for a map.
  struct SentRun {
    Index array;
    Index offset;
    Index bytes;
  };

  /// In one call, since each costs microseconds.
  static void write_on_gpu(const Array& array, int axis_from_last, LineRange range, const void* values) {
    std::vector<Index> offsets;
    Index bytes = 0;
    for_each_run(array.spec.shape(), sample_bytes(array.type), axis_from_last, range, values,
                 [&](Index offset, std::span<const std::byte> run) {
                   offsets.push_back(offset);
                   bytes = std::ssize(run);
                 });
    if (bytes == 0) return;
    const Index planes = std::ssize(offsets);
    copy_rows(array.values.get() + offsets.front(), bytes_in(array) / planes, values, bytes, bytes, planes);
  }

  Team& team_;
  std::shared_ptr<ArraySet> set_;
  std::optional<int> card_;
  std::string unsent_;
};

}  // namespace

std::unique_ptr<Store> memory_store(Team& team, std::shared_ptr<ArraySet> arrays, std::optional<int> card) {
  return std::make_unique<MemoryStore>(team, std::move(arrays), card);
}

}  // namespace tessera::engine
