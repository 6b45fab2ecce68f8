#include "campaign/store.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <fstream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "campaign/shared_files.hpp"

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
    if (name.size() == 2 && name.find_first_not_of("0123456789abcdef") == std::string::npos)
      folders.push_back(store.output / name);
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

}  // namespace tessera::campaign
