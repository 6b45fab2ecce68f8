#include "campaign/store.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <mutex>

#include "base/error.hpp"
#include "base/text.hpp"
#include "campaign/hash.hpp"

namespace tessera::campaign {
namespace {

/// The format's version on a line, then the way from the output folder to the campaign file.
std::string label_text(const Campaign& campaign) {
  return fmt::format("{}\n{}", store_format_version, campaign.file.lexically_relative(campaign.output).native());
}

Path label_file(const Store& store) { return store.root / "campaign"; }

/// Of campaigns that start at one moment, only the first may label the folder.
void write_first_label(const Path& label, const std::string& owner, const std::string& text) {
  const auto partial = partial_path(label, owner);
  try {
    File::open_output(partial).write(0, std::as_bytes(std::span(text)));
    publish_file(partial, label, false);
  } catch (const SystemError&) {
    remove(partial);
    if (!stamp_of(label).exists()) throw;
  }
}

Index time_of_tables(const Store& store) {
  refresh_folder(store.root);
  Index time_ns = 0;
  std::ifstream(store.tables_time) >> time_ns;
  return time_ns;
}

std::optional<Index> date_of_a_new_file(const Path& folder) {
  std::string name = folder / ".scratch-XXXXXX";
  const int descriptor = ::mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) return std::nullopt;
  struct stat status {};
  const bool is_known = ::fstat(descriptor, &status) == 0;
  ::close(descriptor);
  ::unlink(name.c_str());
  return is_known ? std::optional<Index>(status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec) : std::nullopt;
}

/// NFS answers stat from its cache, but asks the server on open. A folder that has changed then drops its cached names.
bool open_and_close(const Path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  return descriptor >= 0 && ::close(descriptor) == 0;
}

}  // namespace

std::optional<Path> campaign_file_of(const Path& output) {
  const Store store(output);
  if (!stamp_of(label_file(store)).exists()) return std::nullopt;
  const auto text = read_text(label_file(store), mebibyte);
  const auto line_end = text.find('\n');
  const auto version = parse_integer(text.substr(0, line_end));
  if (!version || line_end == std::string::npos) {
    throw InputError(fmt::format("{}: is damaged; delete it, which loses no result", label_file(store).native()));
  }
  if (*version > store_format_version) {
    throw InputError(fmt::format("{}: has campaign format {}, but this tessera reads up to {}; use a newer one",
                                 output.native(), *version, store_format_version));
  }
  return (canonical(output) / text.substr(line_end + 1)).lexically_normal();
}

bool owns_output(const Campaign& campaign) {
  const auto last = campaign_file_of(campaign.output);
  std::error_code ignored;
  return last && equivalent(*last, campaign.file, ignored) && equivalent(last->parent_path(), campaign.folder, ignored);
}

Store open_store(const Campaign& campaign) {
  Store store(campaign.output);
  const auto other = campaign_file_of(campaign.output);
  // Another campaign would replace the tables. From another folder it could also replace results, which are named by
  // relative paths.
  std::error_code ignored;
  if (other && is_regular_file(*other, ignored) && !owns_output(campaign)) {
    throw InputError(
        fmt::format("{}: {} holds the results of {}; give this campaign an output of its own, or, if it takes that "
                    "one's place, delete {}",
                    campaign.output_place, campaign.output.native(), other->native(), label_file(store).native()));
  }
  return store;
}

void check_writable(const Campaign& campaign) {
  auto nearest = campaign.output;
  std::error_code ignored;
  while (!exists(symlink_status(nearest, ignored))) nearest = nearest.parent_path();
  try {
    File::scratch(nearest);
  } catch (const SystemError& error) {
    throw InputError(fmt::format("{}: cannot write the output {}: {}", campaign.output_place, campaign.output.native(),
                                 error.what()));
  }
}

void create_store(const Campaign& campaign, const std::string& owner) {
  const Store store(campaign.output);
  for (const auto& folder : {store.claims, store.journals, store.failures, store.setbacks}) create_directories(folder);
  const auto label = label_file(store);
  const auto text = label_text(campaign);
  if (!stamp_of(label).exists()) write_first_label(label, owner, text);
  if (read_text(label, mebibyte) == text) return;
  open_store(campaign);
  replace_file(label, owner, text);
}

std::vector<Path> shard_folders(const Store& store) {
  std::vector<Path> folders;
  for (const auto& name : names_in(store.output)) {
    if (is_shard_name(name)) folders.push_back(store.output / name);
  }
  return folders;
}

Moment moment_of(const Store& store) { return {file_system_now_ns(store), time_of_tables(store)}; }

bool has_later_tables(const Store& store, Moment moment) {
  const Index time_ns = time_of_tables(store);
  return time_ns != moment.tables_ns && time_ns > moment.taken_ns;
}

void replace_file(const Path& path, const std::string& owner, const std::string& text) {
  WholeFile file(path, owner);
  file.append(text);
  file.publish();
}

void touch(const Path& path) {
  if (::utimensat(AT_FDCWD, path.c_str(), nullptr, 0) != 0) File::open_output(path);
}

Index file_system_now_ns(const Store& store) {
  constexpr Index reading_lasts_ns = 60'000'000'000;
  static std::mutex mutex;
  static Path root;
  static Index read_at_ns = 0;
  static Index reading_ns = 0;
  const std::scoped_lock lock(mutex);
  if (root.native() != store.root.native() || steady_now_ns() - read_at_ns > reading_lasts_ns) {
    const auto date = date_of_a_new_file(store.root);
    if (!date) return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
    root = store.root;
    read_at_ns = steady_now_ns();
    reading_ns = *date;
  }
  return reading_ns + steady_now_ns() - read_at_ns;
}

Index steady_now_ns() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

void refresh_folder(const Path& folder) {
  // The folder's own absence may be what is cached.
  if (!open_and_close(folder) && open_and_close(folder_of(folder))) open_and_close(folder);
}

FileStamp fresh_stamp_of(const Path& path) {
  refresh_folder(folder_of(path));
  open_and_close(path);
  return stamp_of(path);
}

}  // namespace tessera::campaign
