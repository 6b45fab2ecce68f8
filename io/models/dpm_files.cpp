#include "io/models/dpm_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/folders.hpp"
#include "base/paths.hpp"

namespace tessera::io {
namespace {

std::vector<Path> models_in(const Path& folder) {
  auto files = paths_in(folder);
  // Beside other models, an .h5 file is as likely to be a pre-filter or a result.
  const auto is_published = [](const Path& file) { return has_extension(file, {".mat", ".xml"}); };
  const bool has_published = std::ranges::any_of(files, is_published);
  std::erase_if(files,
                [&](const Path& file) { return !(has_published ? is_published(file) : has_extension(file, {".h5"})); });
  if (files.empty()) throw InputError(fmt::format("{}: holds no .mat or .xml models, nor .h5 ones", folder.string()));
  return files;
}

std::vector<Path> files_behind(const std::string& argument) {
  if (is_folder(argument)) return models_in(argument);
  if (is_file(argument)) return {argument};
  auto matches = files_matching(argument);
  return matches.empty() ? std::vector<Path>{argument} : matches;
}

/// MATLAB's own HDF5 files start with a text.
bool is_trained(const Path& path) { return first_bytes(path, 4) == "\x89HDF"; }

}  // namespace

std::vector<Path> dpm_model_files(std::span<const std::string> arguments) {
  std::vector<Path> files;
  std::set<Path> seen;
  for (const auto& argument : arguments) {
    for (const auto& file : files_behind(argument)) {
      File::open_input(file);
      if (seen.insert(weakly_canonical(file)).second) files.push_back(file);
    }
  }
  return files;
}

dpm::Model read_dpm_model(const Path& path) {
  auto model = has_extension(path, {".xml"}) ? detail::read_opencv_model(path)
               : is_trained(path)            ? detail::read_trained_model(path)
                                             : detail::read_release5_model(path);
  with_prefix(path.string() + ": is a damaged model", [&] { dpm::check(model); });
  dpm::inline_deformations(model);
  if (model.object_class.empty()) model.object_class = path.stem();
  model.name = model.object_class;
  return model;
}

void name_apart(std::span<dpm::Model> models, std::span<const Path> files) {
  const auto rename_namesakes = [&](const auto& name_of) {
    std::map<std::string, int> counts;
    for (const auto& model : models) ++counts[model.name];
    for (std::size_t i = 0; i < models.size(); ++i) {
      if (counts[models[i].name] > 1) models[i].name = name_of(files[i]);
    }
  };
  rename_namesakes([](const Path& file) { return file.stem(); });
  rename_namesakes([](const Path& file) { return absolute(file).parent_path().filename() / file.stem(); });
  rename_namesakes([](const Path& file) { return file; });
}

}  // namespace tessera::io
