add_subdirectory(common)
add_subdirectory(ebb-opt)
