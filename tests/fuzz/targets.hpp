#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/file.hpp"

namespace tessera::fuzz {

/// A parser of ours. Its seed inputs are the files of `seeds/NAME`.
struct Target {
  const char* name;
  /// Parses `input`, by way of files in `folder` if need be, and checks what callers rely on in what it accepts. Any
  /// exception but an `InputError` is a finding.
  void (*read)(const std::string& input, const Path& folder);
};

std::span<const Target> targets();

/// A target of several files takes them from one input, with form feeds between.
std::string_view part_of(const std::string& input, std::size_t number);

/// Writes a file, and returns its path.
Path saved(const Path& path, std::string_view bytes);

/// Plans a campaign of a job named "job", and lists its results.
std::string tasks_of(const Path& campaign_file);

void campaign_file(const std::string& input, const Path& folder);
void inputs_table(const std::string& input, const Path& folder);
void glob_pattern(const std::string& input, const Path& folder);
void typed_values(const std::string& input, const Path& folder);
void journal(const std::string& input, const Path& folder);
void queue_state(const std::string& input, const Path& folder);

void slurm_answers(const std::string& input, const Path& folder);
void system_files(const std::string& input, const Path& folder);
void checkpoint(const std::string& input, const Path& folder);

void image(const std::string& input, const Path& folder);
void png_rows(const std::string& input, const Path& folder);

void tiff_cube(const std::string& input, const Path& folder);
void hdf5_chunk(const std::string& input, const Path& folder);

void hdf5_cube(const std::string& input, const Path& folder);
void lstm_model(const std::string& input, const Path& folder);
void cnn_model(const std::string& input, const Path& folder);
void face_models(const std::string& input, const Path& folder);
void prefilter(const std::string& input, const Path& folder);
void trained_dpm(const std::string& input, const Path& folder);
void result_table(const std::string& input, const Path& folder);

}  // namespace tessera::fuzz
