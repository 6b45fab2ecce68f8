tessera_tests(tessera-image-tests SOURCES images_test.cpp video_test.cpp LIBRARIES JPEG::JPEG TIFF::TIFF)
