#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/json.hpp"
#include "io/hdf5/reader.hpp"

namespace tessera::io {

/// The extent of an axis that a reader does not know beforehand.
constexpr Index any_extent = -1;

/// One of our own results or trained models, open for reading. Every failure is an input error that names the file.
class StoredResult {
 public:
  /// Refuses a file that none of `jobs` made, or one of a newer format. `role` says what is sought: "a pre-filter".
  StoredResult(const Path& path, const std::vector<std::string>& jobs, const std::string& role);

  /// The result of any job.
  explicit StoredResult(const Path& path) : StoredResult(path, {}, "a result") {}

  [[nodiscard]] const std::string& job() const { return job_; }
  [[nodiscard]] bool has(const std::string& dataset) const;
  /// This and the readers below refuse another shape than `expected`, unless that is empty.
  [[nodiscard]] const std::vector<Index>& shape(const std::string& dataset,
                                                const std::vector<Index>& expected = {}) const;

  /// All values, the last axis fastest.
  [[nodiscard]] std::vector<float> floats(const std::string& dataset, const std::vector<Index>& expected = {}) const;
  [[nodiscard]] std::vector<double> doubles(const std::string& dataset, const std::vector<Index>& expected = {}) const;
  [[nodiscard]] std::vector<Index> indices(const std::string& dataset, const std::vector<Index>& expected = {}) const;
  [[nodiscard]] std::vector<std::string> texts(const std::string& dataset, Index expected = any_extent) const;

  /// A dataset with no dimensions.
  [[nodiscard]] double number(const std::string& dataset) const;
  /// For reading a large dataset in parts.
  [[nodiscard]] const Hdf5Reader& file() const { return file_; }

  /// Attributes, which must exist; of the root unless a dataset is named.
  [[nodiscard]] std::string text_attribute(const std::string& name, const std::string& dataset = "") const;
  [[nodiscard]] double number_attribute(const std::string& name) const;
  [[nodiscard]] Json json_attribute(const std::string& name) const;

  /// Throws "PATH: is damaged: `cause`".
  [[noreturn]] void refuse_as_damaged(const std::string& cause) const;

 private:
  [[nodiscard]] const ArrayInfo& info(const std::string& dataset, const std::vector<Index>& expected) const;
  template <class T>
  [[nodiscard]] std::vector<T> read(const std::string& dataset, const std::vector<Index>& expected,
                                    SampleType type) const;

  Path path_;
  Hdf5Reader file_;
  std::string job_;
};

}  // namespace tessera::io
