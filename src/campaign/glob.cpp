#include "campaign/glob.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "campaign/own_files.hpp"

namespace tessera::campaign {
namespace {

namespace fs = std::filesystem;

class Matcher {
 public:
  Matcher(Path folder, Path output) : folder_(std::move(folder)), output_(std::move(output)) {}

  /// `prefix` is empty or ends in a slash.
  void match(const std::string& prefix, std::span<const std::string> parts) {
    const auto& part = parts.front();
    std::error_code ignored;
    // A name such as "flight [2]" stands for itself where it exists.
    if (!has_wildcards(part) || exists(folder_ / (prefix + part), ignored)) {
      const auto status = symlink_status(folder_ / (prefix + part), ignored);
      if (is_symlink(status) && parts.size() > 1) note_if_broken(prefix + part);
      if (exists(status)) descend(prefix + part, parts.subspan(1));
      return;
    }
    const bool is_deep = part == "**";
    // Links may lead in a circle, or to one folder by two ways.
    if (is_deep && !walked_.emplace(fs::canonical(folder_ / prefix, ignored), parts.size()).second) return;
    if (is_deep) match(prefix, parts.subspan(1));
    for (const auto& [is_link, name, is_folder] : list(prefix)) {
      if (::fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) != 0) continue;
      if (is_link && parts.size() > 1) note_if_broken(prefix + name);
      if (is_deep && is_folder) match(prefix + name + "/", parts);
      if (!is_deep && (is_folder || parts.size() == 1)) descend(prefix + name, parts.subspan(1));
    }
  }

  std::vector<std::string> found;
  std::set<std::string> broken_links;

 private:
  using Listed = std::tuple<bool, std::string, bool>;

  void note_if_broken(const std::string& link) {
    if (std::error_code ignored; !exists(folder_ / link, ignored)) broken_links.insert(link);
  }

  void descend(const std::string& path, std::span<const std::string> rest) {
    if (!rest.empty()) return match(path + "/", rest);
    if (std::ssize(found) == max_tasks) throw InputError(fmt::format("matches over {} files, the limit", max_tasks));
    found.push_back(path);
  }

  /// Sorted, with links last, so that a folder is always reached by the same way.
  [[nodiscard]] std::vector<Listed> list(const std::string& prefix) const {
    const auto folder = folder_ / prefix;
    std::error_code failure;
    std::error_code ignored;
    const bool is_output = equivalent(folder, output_, ignored);
    const auto real = fs::canonical(folder, ignored);
    const bool is_in_output = !is_output && equivalent(real.parent_path(), output_, ignored);
    std::vector<Listed> listed;
    for (const auto& entry : fs::directory_iterator(folder, failure)) {
      std::string name = entry.path().filename();
      if (name == "lost+found" || (is_output && is_own_in_output(output_, name))) continue;
      // A folder may hold both results and a user's files.
      if (is_in_output && is_own_in_folder(real.filename(), name)) continue;
      listed.emplace_back(entry.is_symlink(ignored), std::move(name), entry.is_directory(ignored));
    }
    // To pass over it would leave part of an archive out without a word.
    if (failure && failure != std::errc::not_a_directory) {
      throw InputError(fmt::format("cannot list the folder {}: {}", folder.native(), failure.message()));
    }
    std::ranges::sort(listed);
    return listed;
  }

  Path folder_;
  Path output_;
  std::set<std::pair<Path, std::size_t>> walked_;
};

}  // namespace

std::vector<std::string> glob(const Path& folder, const std::string& pattern, const Path& output) {
  std::set<Path> broken_links;
  return glob_and_note_links(folder, pattern, output, broken_links);
}

std::vector<std::string> glob_and_note_links(const Path& folder, const std::string& pattern, const Path& output,
                                             std::set<Path>& broken_links) {
  std::vector<std::string> parts;
  for (const auto part : split(pattern, '/')) {
    if (!part.empty() && part != ".") parts.emplace_back(part);
  }
  if (parts.empty()) return pattern.empty() ? std::vector<std::string>() : std::vector{pattern};
  if (parts.back() == "**") parts.emplace_back("*");
  Matcher matcher(folder, output);
  matcher.match(pattern.starts_with('/') ? "/" : "", parts);
  std::ranges::sort(matcher.found);
  for (const auto& link : matcher.broken_links) {
    // A link that the pattern matches is an input, and fails its own task.
    if (!std::ranges::binary_search(matcher.found, link)) broken_links.insert(folder / link);
  }
  return std::move(matcher.found);
}

}  // namespace tessera::campaign
