tessera_library(face_files
  SOURCES box_table.cpp dlib_xml.cpp labels.cpp model_file.cpp shape_files.cpp
  PUBLIC tessera_io tessera_images tessera_faces_model
  PRIVATE tessera_xml)
