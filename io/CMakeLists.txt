find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
find_path(DATE_INCLUDE_DIR date/date.h REQUIRED)
find_file(TESSERA_CHART_JS NAMES chart.umd.min.js chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)

tessera_library(io
  PUBLIC tessera_campaign tessera_core
  PRIVATE hdf5::hdf5 hdf5::hdf5_hl MPI::MPI_CXX PkgConfig::matio ZLIB::ZLIB PNG::PNG JPEG::JPEG TIFF::TIFF PkgConfig::exif
          PkgConfig::deflate PkgConfig::yaml pugixml::pugixml tomlplusplus::tomlplusplus onnx_proto)
target_include_directories(tessera_io SYSTEM PRIVATE ${DATE_INCLUDE_DIR})

tessera_unit(tessera_io arrays
  FILES array_info.cpp hdf5/library.cpp hdf5/reader.cpp matlab/reader.cpp matlab/value.cpp matlab/version5.cpp)
tessera_unit(tessera_io memory FILES memory_arrays.cpp memory_input.cpp OPTIONS $<$<CONFIG:Release>:-O2>)
tessera_unit(tessera_io cube_samples
  FILES cubes/array_lines.cpp cubes/column_major.cpp cubes/envi_writer.cpp cubes/raw_cube.cpp cubes/subsets.cpp
        cubes/validity.cpp)
tessera_unit(tessera_io chunks FILES chunks.cpp cubes/chunk_grid.cpp)
tessera_unit(tessera_io chunked_formats OPTIONS ${glue}
  FILES cubes/chunk_cache.cpp hdf5/chunks.cpp rasters/geotiff.cpp rasters/tiff_samples.cpp)
tessera_unit(tessera_io cubes OPTIONS ${glue}
  FILES file_format.cpp cubes/array_choice.cpp cubes/band_axis.cpp cubes/band_list.cpp cubes/cube_file.cpp cubes/envi.cpp
        cubes/envi_description.cpp cubes/envi_header.cpp cubes/gains.cpp cubes/map_info.cpp cubes/mask.cpp
        cubes/matlab_cube.cpp cubes/npy.cpp cubes/product_metadata.cpp cubes/side_files.cpp cubes/wavelengths.cpp
        rasters/netcdf3.cpp rasters/raster.cpp)
tessera_unit(tessera_io array_cubes OPTIONS ${glue}
  FILES array_file.cpp cubes/array_axes.cpp cubes/array_bands.cpp cubes/array_cube.cpp cubes/array_places.cpp
        cubes/array_values.cpp cubes/hdf_eos.cpp cubes/prisma.cpp hdf5/arrays.cpp)
tessera_unit(tessera_io spectra OPTIONS ${glue}
  FILES spectra/classes.cpp spectra/instrument_files.cpp spectra/spectra.cpp spectra/table_labels.cpp
        spectra/text_table.cpp)
tessera_unit(tessera_io gases FILES gases/gas_tables.cpp OPTIONS ${glue})
tessera_unit(tessera_io results
  FILES result/container.cpp result/format_version.cpp result/result_file.cpp result/stored_result.cpp
        result/run_writer.cpp result/write_back.cpp)
tessera_unit(tessera_io images
  FILES images/frame_files.cpp images/frames.cpp images/image_file.cpp images/jpeg.cpp images/netpbm.cpp images/png.cpp
        images/png_rows.cpp images/tiff.cpp image_sets/image_list.cpp image_sets/image_set.cpp video/video.cpp)
tessera_unit(tessera_io calibration OPTIONS ${glue}
  FILES calibration/calibration.cpp calibration/entries.cpp calibration/matrix_formats.cpp calibration/rig_reader.cpp
        calibration/robotics_formats.cpp)
tessera_unit(tessera_io annotations OPTIONS ${glue}
  FILES annotations/annotations.cpp annotations/coco.cpp annotations/cvat.cpp annotations/matching.cpp
        annotations/pascal_text.cpp annotations/voc.cpp annotations/yolo.cpp xml/document.cpp)
tessera_unit(tessera_io models OPTIONS ${glue}
  FILES models/dpm_files.cpp models/opencv_dpm.cpp models/prefilter_file.cpp models/release5.cpp
        models/release5_writer.cpp models/trained_dpm.cpp
        faces/box_table.cpp faces/dlib_xml.cpp faces/labels.cpp faces/model_file.cpp faces/shape_files.cpp)
set(kit ${PROJECT_SOURCE_DIR}/src/nn/kit)
set(firmware ${PROJECT_SOURCE_DIR}/src/emulate/mcu/firmware)
tessera_unit(tessera_io networks OPTIONS ${glue}
  FILES networks/c_header.cpp networks/kit.cpp networks/model_file.cpp networks/onnx.cpp
  DEFINITIONS TESSERA_KIT_FOLDER="${kit}" TESSERA_FIRMWARE_SOURCES="${firmware}"
  DEPENDS ${kit}/Makefile ${kit}/classify.c ${kit}/classify.h ${kit}/classify_main.c ${kit}/detector.c ${kit}/detector.h
          ${kit}/falls_main.c ${kit}/system.c ${kit}/system.h ${firmware}/exponential.h ${firmware}/falls.h
          ${firmware}/posture.h ${firmware}/tuned.c)
tessera_unit(tessera_io tables
  FILES tables/csv_writer.cpp tables/delimited.cpp recordings/columns.cpp recordings/gravity.cpp
        recordings/label_file.cpp recordings/logger_table.cpp recordings/recording_file.cpp
        recordings/recording_set.cpp recordings/text_pieces.cpp)
tessera_unit(tessera_io timestamps FILES recordings/timestamps.cpp)
tessera_unit(tessera_io settings FILES toml/node.cpp cores/core_file.cpp targets/target_file.cpp OPTIONS ${glue})
tessera_unit(tessera_io campaign FILES campaign/campaign_file.cpp OPTIONS ${glue})
tessera_unit(tessera_io export OPTIONS ${glue}
  FILES export/drawing.cpp export/maps.cpp export/output_files.cpp export/quicklooks.cpp export/stored_table.cpp)
tessera_unit(tessera_io page FILES report/page.cpp OPTIONS ${glue}
  DEFINITIONS TESSERA_CHART_JS="${TESSERA_CHART_JS}" TESSERA_PAGE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/report"
  DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/report/page.js ${CMAKE_CURRENT_SOURCE_DIR}/report/page.css)

if(TESSERA_WITH_GDAL)
  pkg_check_modules(gdal IMPORTED_TARGET gdal>=3)
  if(gdal_FOUND)
    tessera_module(gdal FOR tessera_io LIBRARIES PkgConfig::gdal
      FILES rasters/gdal_arrays.cpp rasters/gdal_mosaic.cpp rasters/gdal_projections.cpp rasters/gdal_raster.cpp
            rasters/gdal_writer.cpp)
  else()
    message(WARNING "GDAL was not found, so this build neither reads nor writes GeoTIFF")
  endif()
endif()

if(TESSERA_WITH_VIDEO)
  pkg_check_modules(ffmpeg IMPORTED_TARGET libavformat>=59 libavcodec libavutil libswscale)
  if(ffmpeg_FOUND)
    tessera_module(video FOR tessera_io LIBRARIES PkgConfig::ffmpeg
      FILES video/decoder.cpp video/demuxer.cpp video/encoder.cpp)
  else()
    message(WARNING "FFmpeg's libraries (5.0 or later) were not found, so this build reads no video")
  endif()
endif()

tessera_join(tessera_io all_samples UNITS arrays chunks cube_samples results images tables)
tessera_join(tessera_io all_cubes UNITS cubes chunked_formats array_cubes spectra export page)
tessera_join(tessera_io all_descriptions UNITS calibration annotations models networks settings campaign)
