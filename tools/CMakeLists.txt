add_subdirectory(common)
add_subdirectory(ebb-opt)
add_subdirectory(ebb-run)
add_subdirectory(plugins)
