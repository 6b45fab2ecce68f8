tessera_jobs(faces
  JOBS landmarks landmarks_train expression_train
  SOURCES expression_train.cpp face_table.cpp landmarks.cpp landmarks_train.cpp pipeline.cpp
  LIBRARIES tessera_face_files tessera_faces)
