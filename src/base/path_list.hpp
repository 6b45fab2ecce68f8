#pragma once

#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace tessera {

/// Paths, end to end in one string. A `Path` keeps each of its parts too, and so takes some 500 bytes: too much for the
/// files of a large set.
class PathList {
 public:
  struct Iterator {
    // NOLINTBEGIN(readability-identifier-naming): the standard library looks for these names
    using iterator_category = std::input_iterator_tag;
    using value_type = Path;
    using difference_type = Index;
    using pointer = void;
    using reference = Path;
    // NOLINTEND(readability-identifier-naming)

    Path operator*() const { return (*list)[place]; }
    Iterator& operator++() { return ++place, *this; }
    Iterator operator++(int) { return {list, place++}; }
    bool operator==(const Iterator&) const = default;

    const PathList* list = nullptr;
    Index place = 0;
  };

  PathList() = default;
  /// The conversions are implicit, since a short list is handier as a vector.
  PathList(const std::vector<Path>& paths) {
    for (const auto& path : paths) push_back(path.native());
  }
  operator std::vector<Path>() const {
    std::vector<Path> paths;
    // A job's list of the files that it reads ends with a few more, such as its model.
    paths.reserve(size() + 8);
    for (auto path : *this) paths.push_back(std::move(path));
    return paths;
  }

  void push_back(const std::string& path) { ends_.push_back(std::ssize(text_ += path)); }
  void append(const PathList& more) {
    for (const Index end : more.ends_) ends_.push_back(std::ssize(text_) + end);
    text_ += more.text_;
  }

  [[nodiscard]] std::size_t size() const { return ends_.size(); }
  [[nodiscard]] bool empty() const { return ends_.empty(); }
  [[nodiscard]] std::string_view text(Index place) const {
    const Index start = place == 0 ? 0 : ends_.at(place - 1);
    return std::string_view(text_).substr(start, ends_.at(place) - start);
  }
  Path operator[](Index place) const { return text(place); }
  [[nodiscard]] Path at(Index place) const { return text(place); }
  [[nodiscard]] Path front() const { return text(0); }
  [[nodiscard]] Iterator begin() const { return {this, 0}; }
  [[nodiscard]] Iterator end() const { return {this, std::ssize(ends_)}; }

  /// Of the list, and of the two copies as strings that storing it in a result takes. For a job to draw from its
  /// budget.
  [[nodiscard]] Index memory_bytes() const { return 3 * std::ssize(text_) + 128 * std::ssize(ends_); }

  /// Collective. Every rank gets the first rank's list.
  template <class Team>
  void broadcast(Team& team) {
    team.broadcast_resized(text_);
    team.broadcast_resized(ends_);
  }

 private:
  std::string text_;
  std::vector<Index> ends_;
};

}  // namespace tessera
