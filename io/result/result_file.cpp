#include "io/result/result_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <nlohmann/json.hpp>

#include "base/matrix.hpp"
#include "base/version.hpp"
#include "io/result/container.hpp"
#include "io/result/plain_map.hpp"
#include "io/result/spool.hpp"
#include "team/shared_folder.hpp"
#include "team/team.hpp"
#include "team/warnings.hpp"

namespace tessera::io {

/// In a team of one, every step runs on the writer's thread. In a larger team the maps are written through MPI-IO as
/// they come, and the other steps wait for the first rank to open the file alone, since parallel HDF5 cannot store
/// text.
struct ResultFile::State : std::enable_shared_from_this<State> {
  using Step = std::function<void(Container&)>;

  State(Team& team, Workers& writer, Task task) : team(team), writer(writer), task(std::move(task)) {}

  void perform(const Step& step) {
    const Timers::Busy busy(timers, Activity::write);
    hdf5::on_file(task.output, ExitCode::failure, "cannot write", [&] { step(container); });
  }

  void open(bool in_parallel) {
    if (container.is_open()) return;
    if (std::exchange(created, true)) return container.reopen(partial);
    if (!in_parallel) return container.create(partial, std::nullopt);
    container.create(folder->path() / partial.filename(), team.communicator_handle());
  }

  /// A failure on the writer's thread is thrown by the next call, or by `complete`.
  std::shared_future<void> on_every_rank(std::function<void(State&)> work, bool collective) {
    if (failed) std::rethrow_exception(failure);
    if (collective) team.agree();
    auto done = writer.post([self = shared_from_this(), work = std::move(work)] {
      if (self->failed) return;
      try {
        work(*self);
      } catch (...) {
        self->failure = std::current_exception();
        self->failed = true;
      }
    });
    if (failed) std::rethrow_exception(failure);
    return done;
  }

  void open_and_perform(const Step& step) {
    perform([&](Container& container) {
      open(team.size() > 1);
      step(container);
    });
  }

  void write_map(const std::string& name, int axis_from_last, LineRange range, const void* values) {
    const auto& [map, is_plain] = maps.at(name);
    if (!is_plain) perform([&](Container& container) { container.write_map(name, axis_from_last, range, values); });
    const Timers::Busy busy(timers, Activity::write);
    under_final_name([&, &map = map, is_plain = is_plain] {
      if (is_plain) map.write(write_back->file(), axis_from_last, range, values);
      write_back->count(map.bytes(axis_from_last, range.count));
    });
  }

  void wait_for_write_back() {
    if (write_back) under_final_name([&] { write_back->wait(); });
  }

  /// The temporary name means nothing to users.
  void under_final_name(const std::function<void()>& work) const {
    try {
      work();
    } catch (const SystemError& error) {
      const std::string message = error.what();
      throw SystemError(task.output.string() + message.substr(message.rfind(": cannot ")));
    }
  }

  void on_first_rank(Step step) {
    if (team.size() == 1) {
      on_every_rank([step = std::move(step)](State& self) { self.open_and_perform(step); }, false);
    } else if (team.is_first()) {
      postponed.push_back(std::move(step));
    }
  }

  void add_map(ArraySpec map, SampleType type, Index chunk_lines) {
    if (is_placed) map.attributes.emplace_back("grid_mapping", "crs");
    std::vector<Index> chunk;
    if (chunk_lines > 0) {
      chunk.assign(map.dimensions.size() - 2, 1);
      chunk.insert(chunk.end(), {chunk_lines, map.dimensions.back().size});
    }
    const auto create = [=](State& self) {
      self.open_and_perform([&](Container& container) {
        const auto offset = container.create_map(map.name, map.shape(), type, chunk);
        self.maps[map.name] = {{offset.value_or(0), map.shape(), sample_bytes(type)}, offset.has_value()};
      });
      if (self.write_back) return;
      // Opening would make an empty one in its place.
      if (self.team.is_first() && !stamp_of(self.partial).exists())
        throw SystemError(self.task.output.string() + ": its temporary file was removed while it was written");
      const Index step_bytes = std::max(8 * mebibyte, 64 * mebibyte / self.team.size());
      self.under_final_name([&] { self.write_back.emplace(self.partial, step_bytes); });
    };
    on_every_rank(create, true);
    on_first_rank([map](Container& container) { container.label(map); });
  }

  /// Collective.
  void merge_tables() {
    for (const auto& spool : spools) {
      spool->flush();
      Index rows = spool->rows();
      team.sum(std::span(&rows, 1));
      on_first_rank(
          [spool, rows, ranks = team.size(), compress = task.parameters.get<bool>("compress")](Container& container) {
            spool->merge(container, ranks, rows, compress);
            spool->remove_files(ranks);
          });
    }
  }

  /// On the first rank, with the file to itself.
  Outcome complete(const std::string& job, Json summary, std::array<double, activity_names.size()> others_busy) {
    if (failed) std::rethrow_exception(failure);
    perform([&](Container& container) {
      open(false);
      for (const auto& step : postponed) step(container);
    });
    summary["output_bytes"] = file_size(partial);
    for (const auto& [stage, seconds] : timers.stage_seconds()) summary["seconds"][stage] = seconds;
    const auto busy = timers.busy_seconds();
    for (std::size_t i = 0; i < busy.size(); ++i) {
      summary["busy_seconds"][std::string(activity_names[i])] = std::max(busy[i], others_busy[i]);
    }
    Outcome outcome{to_text(summary)};
    perform([&](Container& container) {
      container.set_attribute("format_version", result_format_version);
      container.set_attribute("job", job);
      container.set_attribute("parameters", to_text(task.parameters.to_json()));
      container.set_attribute("summary", outcome.summary);
      container.set_attribute("inputs", Json::parse(to_text(summary["inputs"])).get<std::vector<std::string>>());
      if (!task.identity.empty()) container.set_attribute("task_identity", task.identity);
      container.set_attribute("tessera_version", version());
      container.set_attribute("backend", summary.at("backend").get<std::string>());
      container.set_attribute("ranks", Index{team.size()});
      container.set_attribute("reduce", summary.at("reduce").get<std::string>());
      container.close();
    });
    outcome.seconds_to_close = timers.total_seconds();
    return outcome;
  }

  /// On the other ranks: a sync covers only what its own host wrote.
  void sync_own_maps() {
    if (write_back && task.keeps_files) under_final_name([&] { write_back->file().sync(); });
    write_back.reset();
  }

  /// On the first rank.
  Outcome publish(Outcome outcome) {
    if (!task.keeps_files) {
      discard();
      return outcome;
    }
    wait_for_write_back();
    write_back.reset();
    const bool overwrite = task.parameters.get<bool>("overwrite");
    for (const auto& path : companions) publish_file(partial_path(path, task.owner), path, overwrite);
    publish_file(partial, task.output, overwrite);
    outcome.seconds_to_sync = timers.total_seconds() - outcome.seconds_to_close;
    return outcome;
  }

  void discard() {
    try {
      perform(&Container::close);
    } catch (const Error&) {
      // The failure that led here is the one to report.
    }
    if (!team.is_first()) return;
    std::error_code ignored;
    remove(partial, ignored);
    for (const auto& spool : spools) spool->remove_files(team.size());
    for (const auto& path : companions) remove(partial_path(path, task.owner), ignored);
  }

  Team& team;
  Workers& writer;
  const Task task;
  const Path partial = partial_path(task.output, task.owner);
  Timers timers;
  std::optional<FolderAlias> folder;  ///< for MPI-IO
  Container container;
  std::map<std::string, std::pair<PlainMap, bool>> maps;  ///< and whether each is written without HDF5
  std::optional<WriteBack> write_back;
  bool created = false;
  bool is_placed = false;
  std::vector<Step> postponed;
  std::vector<Path> companions;
  std::vector<std::shared_ptr<Spool>> spools;
  std::exception_ptr failure;
  std::atomic<bool> failed = false;
};

namespace {

template <class T>
ResultFile::State::Step array_step(const ArraySpec& spec, SampleType type, std::span<const T> values) {
  Index size = 1;
  for (const Index extent : spec.shape()) size *= extent;
  require(size == std::ssize(values), "a result's array does not match its dimensions");
  return [spec, type, copy = std::vector(values.begin(), values.end())](Container& container) {
    container.add_array(spec, type, copy.data());
  };
}

}  // namespace

void ResultFile::add(const ArraySpec& spec, std::span<const double> values) {
  state_->on_first_rank(array_step(spec, SampleType::float64, values));
}

void ResultFile::add(const ArraySpec& spec, std::span<const float> values) {
  state_->on_first_rank(array_step(spec, SampleType::float32, values));
}

void ResultFile::add(const ArraySpec& spec, std::span<const Index> values) {
  state_->on_first_rank(array_step(spec, SampleType::int64, values));
}

void ResultFile::add(const ArraySpec& spec, const std::vector<std::string>& texts) {
  if (!state_->team.is_first()) return;
  // The trip through JSON replaces what is not valid UTF-8.
  const auto valid = Json::parse(to_text(Json(texts))).get<std::vector<std::string>>();
  state_->on_first_rank([spec, valid](Container& container) { container.add_texts(spec, valid); });
}

Dimension ResultFile::add_names(const std::string& name, const std::vector<std::string>& names,
                                const std::string& long_name) {
  Dimension dimension{name, std::ssize(names)};
  add({name, {dimension}, long_name, ""}, names);
  return dimension;
}

Dimension ResultFile::add_counting_dimension(const std::string& name, Index size, const std::string& long_name) {
  Dimension dimension{name, size};
  add({name, {dimension}, long_name, ""}, first_indices(size));
  return dimension;
}

std::pair<Dimension, Dimension> ResultFile::add_image_dimensions(Index lines, Index samples,
                                                                 const std::optional<Georeference>& place) {
  const Dimension y{"y", lines};
  const Dimension x{"x", samples};
  const auto add_axis = [&](const ArraySpec& spec, double first, double step) {
    std::vector<double> values(spec.dimensions.front().size);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = first + step * static_cast<double>(i);
    add(spec, values);
  };
  if (place && !place->is_rotated()) {
    const auto centre = place->from(0.5, 0.5).transform;
    const bool in_degrees = place->wkt.starts_with("GEOG");
    const std::string length =
        place->wkt.find("met") != std::string::npos || place->wkt.find("Met") != std::string::npos ? "m" : "";
    add_axis({"y",
              {y},
              "northing of the pixel's centre",
              in_degrees ? "degrees_north" : length,
              {{"axis", "Y"}, {"standard_name", in_degrees ? "latitude" : "projection_y_coordinate"}}},
             centre[3], centre[5]);
    add_axis({"x",
              {x},
              "easting of the pixel's centre",
              in_degrees ? "degrees_east" : length,
              {{"axis", "X"}, {"standard_name", in_degrees ? "longitude" : "projection_x_coordinate"}}},
             centre[0], centre[1]);
  } else {
    // GDAL turns an image over unless its y falls from the first line to the last, and ignores axes of unit "1". It
    // takes a rotated transform from the grid mapping only where it finds no axes.
    using Attributes = decltype(ArraySpec::attributes);
    add_axis({"y", {y}, "pixels above the last line", "pixel", place ? Attributes{} : Attributes{{"axis", "Y"}}},
             static_cast<double>(lines - 1), -1);
    add_axis({"x", {x}, "pixels from the first sample", "pixel", place ? Attributes{} : Attributes{{"axis", "X"}}}, 0,
             1);
  }
  if (place) add_grid_mapping("crs", *place);
  state_->is_placed = place.has_value();
  return {y, x};
}

void ResultFile::add_grid_mapping(const std::string& name, const Georeference& place) {
  ArraySpec spec{name,
                 {},
                 "coordinate reference system",
                 "",
                 {{"GeoTransform", fmt::format("{}", fmt::join(place.transform, " "))}}};
  if (!place.wkt.empty())
    spec.attributes.insert(spec.attributes.end(), {{"crs_wkt", place.wkt}, {"spatial_ref", place.wkt}});
  add(spec, std::array{Index{0}});
}

WriteLines ResultFile::add_maps(const std::vector<ArraySpec>& maps, Index tile_lines) {
  const bool compress = state_->task.parameters.get<bool>("compress");
  for (const auto& map : maps) state_->add_map(map, SampleType::float32, compress ? tile_lines : 0);
  return [state = state_, maps, compress](LineRange lines, const float* values) {
    std::shared_future<void> done;
    for (const auto& map : maps) {
      done = state->on_every_rank(
          [name = map.name, lines, values](State& self) { self.write_map(name, 1, lines, values); }, compress);
      values +=
          (map.dimensions.size() == 3 ? map.dimensions.front().size : 1) * lines.count * map.dimensions.back().size;
    }
    return done;
  };
}

WriteFrames ResultFile::add_frames(const ArraySpec& spec, SampleType type) {
  const bool compress = state_->task.parameters.get<bool>("compress");
  const Index lines = spec.dimensions.at(1).size;
  const Index chunks = divide_up(lines * spec.dimensions.at(2).size * sample_bytes(type), 4 * mebibyte);
  state_->add_map(spec, type, compress ? divide_up(lines, chunks) : 0);
  return [state = state_, name = spec.name, compress](LineRange frames, const void* values) {
    return state->on_every_rank([=](State& self) { self.write_map(name, 2, frames, values); }, compress);
  };
}

Table ResultFile::add_table(TableSpec spec) {
  const auto path_of = [output = state_->task.output.string(), owner = state_->task.owner,
                        table = state_->spools.size()](int rank) {
    return partial_path(output + ".table-" + std::to_string(table) + ".rank-" + std::to_string(rank), owner);
  };
  return Table(state_->spools.emplace_back(std::make_shared<Spool>(std::move(spec), path_of, state_->team.rank())));
}

void ResultFile::set_attribute(const std::string& name, const std::string& text) {
  state_->on_first_rank([=](Container& container) { container.set_attribute(name, text); });
}

void ResultFile::set_attribute(const std::string& name, Index number) {
  state_->on_first_rank([=](Container& container) { container.set_attribute(name, number); });
}

void ResultFile::set_attribute(const std::string& name, double number) {
  state_->on_first_rank([=](Container& container) { container.set_attribute(name, number); });
}

Path ResultFile::add_companion(const Path& final_path) {
  state_->companions.push_back(final_path);
  return partial_path(final_path, state_->task.owner);
}

ResultWriter::ResultWriter(Team& team, std::string job)
    : team_(team),
      job_(std::move(job)),
      writers_{Workers(team.size() == 1 ? 1 : 0), Workers(team.size() == 1 ? 1 : 0)} {}

std::shared_future<Outcome> ResultWriter::write(const Task& task,
                                                const std::function<Json(ResultFile&, Timers&)>& fill) {
  auto& writer = writers_[tasks_++ % writers_.size()];
  const auto state = std::make_shared<ResultFile::State>(team_, writer, task);
  Json summary = {{"job", job_},
                  {"inputs", std::vector<std::string>(task.inputs.begin(), task.inputs.end())},
                  {"result", task.output.string()},
                  {"ranks", team_.size()},
                  {"threads", team_.placement().threads},
                  {"shared_cores", false}};
  std::array<double, activity_names.size()> busy{};
  Outcome team_outcome;
  try {
    team_.together([&] {
      require_shared_folder(team_, folder_of(task.output), task.owner);
      if (team_.size() > 1) state->folder.emplace(folder_of(task.output));
      ResultFile file(state);
      summary.update(fill(file, state->timers));
      for (const auto& warning : take_team_warnings()) summary["warnings"].push_back(warning);
      state->merge_tables();
      Index shares_cores = team_.placement().shares_cores ? 1 : 0;
      team_.max(std::span(&shares_cores, 1));
      summary["shared_cores"] = shares_cores == 1;
      if (team_.size() == 1) return;
      state->perform(&Container::close);
      state->wait_for_write_back();
      busy = state->timers.busy_seconds();
      team_.max(std::span<double>(busy));
      if (team_.is_first()) {
        team_outcome = state->complete(job_, summary, busy);
      } else {
        state->sync_own_maps();
      }
      team_.agree();
      if (team_.is_first()) team_outcome = state->publish(team_outcome);
    });
  } catch (...) {
    take_team_warnings();
    writer.post([state] { state->discard(); }).wait();
    throw;
  }

  const auto outcome = std::make_shared<std::promise<Outcome>>();
  auto future = outcome->get_future().share();
  if (team_.size() > 1) {
    outcome->set_value(team_outcome);
    return future;
  }
  writer.post([=, this] {
    try {
      outcome->set_value(state->publish(state->complete(job_, summary, busy)));
    } catch (...) {
      state->discard();
      outcome->set_exception(std::current_exception());
    }
  });
  return future;
}

}  // namespace tessera::io
