add_subdirectory(ebb-opt)
