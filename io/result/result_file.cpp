#include "io/result/result_file.hpp"

#include <algorithm>
#include <map>

#include "io/result/container.hpp"
#include "io/result/run_writer.hpp"
#include "io/result/write_back.hpp"
#include "team/shared_folder.hpp"
#include "team/team.hpp"

namespace tessera::io {
namespace {

class ResultFile : public engine::Store {
 public:
  ResultFile(Team& team, const Task& task)
      : team_(team), output_(task.output), owner_(task.owner), overwrites_(common_options(task).overwrite) {
    require_shared_folder(team, folder_of(output_), owner_);
    if (team.size() > 1) folder_.emplace(folder_of(output_));
  }

  void add_map(const ArraySpec& spec, SampleType type, const std::vector<Index>& chunk) override {
    in_container(team_.size() > 1, [&] {
      maps_[spec.name] = {container_.create_map(spec.name, spec.shape(), type, chunk), spec.shape(), type};
    });
    if (write_back_) return;
    // Opening would make an empty one in its place.
    if (team_.is_first() && !stamp_of(partial_).exists())
      throw SystemError(output_.string() + ": its temporary file was removed while it was written");
    under_final_name([&] { write_back_.emplace(partial_, std::max(8 * mebibyte, 64 * mebibyte / team_.size())); });
    constexpr int max_writing_threads = 8;
    run_writer_.emplace(write_back_->file(), partial_, std::min(max_writing_threads, team_.placement().threads / 2));
  }

  void write(const std::string& name, int axis_from_last, LineRange range, const void* values) override {
    const auto found = maps_.find(name);
    if (found == maps_.end() || !found->second.offset_bytes)
      in_container(false, [&] { container_.write_map(name, axis_from_last, range, values); });
    if (found == maps_.end()) return;
    const auto& map = found->second;
    std::vector<FileRun> runs;
    Index written_bytes = 0;
    const auto add_run = [&](Index offset, std::span<const std::byte> bytes) {
      if (map.offset_bytes) runs.push_back({*map.offset_bytes + offset, bytes});
      written_bytes += std::ssize(bytes);
    };
    engine::for_each_run(map.shape, sample_bytes(map.type), axis_from_last, range, values, add_run);
    under_final_name([&] {
      run_writer_->write(runs);
      write_back_->count(written_bytes);
    });
  }

  void end_maps() override {
    close_container();
    wait_for_write_back();
  }

  /// A sync covers only what its own host wrote.
  void sync_maps() override {
    if (write_back_) under_final_name([&] { write_back_->file().sync(); });
    run_writer_.reset();
    write_back_.reset();
  }

  void label(const ArraySpec& spec) override {
    in_container(false, [&] { container_.label(spec); });
  }

  void add_column(const ArraySpec& spec, SampleType type, const std::vector<Index>& chunk) override {
    in_container(false, [&] { container_.create_map(spec.name, spec.shape(), type, chunk); });
  }

  void add_array(const ArraySpec& spec, SampleType type, const void* values) override {
    in_container(false, [&] { container_.add_array(spec, type, values); });
  }

  void add_texts(const ArraySpec& spec, const std::vector<std::string>& texts) override {
    in_container(false, [&] { container_.add_texts(spec, texts); });
  }

  void set_attribute(const std::string& name, const RootAttribute& value) override {
    in_container(false, [&] { std::visit([&](const auto& held) { container_.set_attribute(name, held); }, value); });
  }

  Index bytes() override {
    in_container(false, [] {});
    return static_cast<Index>(file_size(partial_));
  }

  void close() override { close_container(); }

  void publish() override {
    wait_for_write_back();
    run_writer_.reset();
    write_back_.reset();
    for (const auto& path : companions_) publish_file(partial_path(path, owner_), path, overwrites_);
    publish_file(partial_, output_, overwrites_);
  }

  void discard() override {
    try {
      close_container();
    } catch (const Error&) {
      // The failure that led here is the one to report.
    }
    if (!team_.is_first()) return;
    std::error_code ignored;
    remove(partial_, ignored);
    for (const auto& path : companions_) remove(partial_path(path, owner_), ignored);
  }

  [[nodiscard]] std::optional<Path> temporary_path(const std::string& part) const override {
    return partial_path(output_.string() + "." + part, owner_);
  }

  Path add_companion(const Path& final_path) override {
    companions_.push_back(final_path);
    return partial_path(final_path, owner_);
  }

 private:
  struct Map {
    /// Set if it lies whole and uncompressed in the file. Writing it then needs neither HDF5 nor its lock, so several
    /// results can be written at once.
    std::optional<Index> offset_bytes;
    std::vector<Index> shape;
    SampleType type;
  };

  void open(bool in_parallel) {
    if (std::exchange(is_created_, true)) return container_.reopen(partial_);
    if (!in_parallel) return container_.create(partial_, std::nullopt);
    container_.create(folder_->path() / partial_.filename(), team_.communicator_handle());
  }

  /// Opens the file if need be: with all ranks, or alone.
  void in_container(bool in_parallel, const std::function<void()>& work) {
    hdf5::on_file(output_, ExitCode::failure, "cannot write", [&] {
      if (!container_.is_open()) open(in_parallel);
      work();
    });
  }

  void close_container() {
    hdf5::on_file(output_, ExitCode::failure, "cannot write", [&] { container_.close(); });
  }

  void wait_for_write_back() {
    if (write_back_) under_final_name([&] { write_back_->wait(); });
  }

  /// The temporary name means nothing to users.
  void under_final_name(const std::function<void()>& work) const {
    try {
      work();
    } catch (const SystemError& error) {
      const std::string message = error.what();
      throw SystemError(output_.string() + message.substr(message.rfind(": cannot ")));
    }
  }

  Team& team_;
  Path output_;
  std::string owner_;
  bool overwrites_;
  Path partial_ = partial_path(output_, owner_);
  std::optional<FolderAlias> folder_;  ///< for MPI-IO
  Container container_;
  bool is_created_ = false;
  std::map<std::string, Map> maps_;
  std::optional<WriteBack> write_back_;
  std::optional<RunWriter> run_writer_;
  std::vector<Path> companions_;
};

}  // namespace

std::unique_ptr<engine::Store> result_file(Team& team, const Task& task) {
  return std::make_unique<ResultFile>(team, task);
}

}  // namespace tessera::io
