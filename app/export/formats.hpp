#pragma once

#include "app/commands/call.hpp"
#include "jobs/presentation.hpp"

// The formats that a dataset has by its role.
namespace tessera {

/// Gives the files their names, and lists them.
Findings publish(io::OutputFiles& files);

/// A table as text, with names in place of indices.
class TextTable {
 public:
  struct Cell {
    std::string text;  ///< empty for NaN, and for the index of no name
    bool is_name = false;
  };

  /// `rows` is the table's dimension.
  TextTable(const ResultView& result, const std::string& rows);

  /// Ends early once `visit` returns false.
  void for_each_row(const std::function<bool(const std::vector<Cell>&)>& visit) const;

  std::vector<std::string> headings;

 private:
  struct Column {
    std::optional<std::vector<std::string>> names;  ///< that its values index
    bool is_single;
  };

  const ResultView& result_;
  std::vector<std::string> datasets_;
  std::vector<Column> columns_;
  std::vector<std::string> keys_;  ///< the rows' own names, if they have any
};

/// The chosen table, or else the chosen spectra.
void write_csv(const Export& run);
void write_spectral_library(const Export& run);

/// Whether the table along `rows` has a longitude and a latitude, or an easting and a northing, in the schema.
bool has_positions(const ResultView& result, const std::string& rows);

class GeoJsonWriter {
 public:
  explicit GeoJsonWriter(BufferedFile file);

  /// A point for each row of the chosen table, with these `properties` before its own. Returns false if the rows have
  /// no known place.
  bool add(const Export& run, const Json& properties);
  void finish();

 private:
  BufferedFile file_;
  Index count_ = 0;
};

void write_geojson(const Export& run);

/// The main map of each current result as a GeoTIFF, and a VRT that joins them; or all their regions as GeoJSON.
Findings export_campaign(const Call& call, const ExportOptions& options, io::OutputFiles& files);

}  // namespace tessera
