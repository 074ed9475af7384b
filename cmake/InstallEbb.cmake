# The install components:
#   tools        the programs under tools/, in bin/
#   plugins      the plugins for mlir-opt
#   runtime      the library that compiled programs call
#   development  the headers, the libraries and find_package(ebb)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Installs the programs and plugins that `directory` defines, at any depth.
function(ebb_install_tools directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "EXECUTABLE|MODULE_LIBRARY")
      # They must find the MLIR that they were built with, wherever it lies.
      set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
      install(TARGETS ${target}
        RUNTIME COMPONENT tools
        LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT plugins)
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    ebb_install_tools(${child})
  endforeach()
endfunction()

# Exports the named libraries, EbbX as ebb::X, and those of ours that they link.
function(ebb_export_libraries)
  foreach(target IN LISTS ARGN)
    if(NOT TARGET ${target})
      continue()
    endif()
    get_target_property(imported ${target} IMPORTED)
    get_target_property(exported ${target} EXPORT_NAME)
    if(imported OR exported)
      continue()
    endif()
    string(REGEX REPLACE "^Ebb" "" name ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
    target_compile_features(${target} INTERFACE cxx_std_17)
    install(TARGETS ${target} EXPORT ebbTargets
      COMPONENT development
      INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    get_target_property(linked ${target} LINK_LIBRARIES)
    ebb_export_libraries(${linked})
  endforeach()
endfunction()

ebb_install_tools(${PROJECT_SOURCE_DIR}/tools)
install(TARGETS ebb_runtime COMPONENT runtime)

ebb_export_libraries(EbbConversion EbbStableHLO EbbTransforms)
install(DIRECTORY include/ebb ${PROJECT_BINARY_DIR}/include/ebb
  TYPE INCLUDE COMPONENT development
  FILES_MATCHING PATTERN *.h PATTERN *.h.inc PATTERN *.td
  PATTERN CMakeFiles EXCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ebb)
install(EXPORT ebbTargets NAMESPACE ebb::
  DESTINATION ${package_dir} COMPONENT development)
configure_package_config_file(cmake/ebbConfig.cmake.in cmake/ebbConfig.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(cmake/ebbConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/cmake/ebbConfig.cmake
  ${PROJECT_BINARY_DIR}/cmake/ebbConfigVersion.cmake
  DESTINATION ${package_dir} COMPONENT development)
