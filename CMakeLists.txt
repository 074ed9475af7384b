cmake_minimum_required(VERSION 3.20)
project(ebb VERSION 0.1.0 LANGUAGES C CXX)

option(EBB_BUILD_TESTS "Build the tests" ON)
option(EBB_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(MLIR CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT MLIR_FOUND)
  message(FATAL_ERROR "Building ebb from source needs the development "
    "packages of MLIR 22, and a few others. On Debian 12:\n"
    "  apt-get install g++ libmlir-22-dev llvm-22-dev mlir-22-tools "
    "libopenblas-pthread-dev nlohmann-json3-dev libzip-dev\n"
    "For an MLIR elsewhere, set the variable MLIR_DIR. A built wheel needs "
    "none of these.")
endif()
list(APPEND CMAKE_MODULE_PATH
  ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR} ${PROJECT_SOURCE_DIR}/cmake)
include(TableGen)
include(AddLLVM)
include(AddMLIR)

# mlir_tablegen() reads the directory's include paths.
include_directories(SYSTEM
  ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR}/include)
include_directories(${PROJECT_SOURCE_DIR}/include)

if(SKBUILD)
  # Unlike a RUNPATH, an RPATH also serves the bundled libraries' own needs.
  set(CMAKE_INSTALL_RPATH $ORIGIN/../lib)
  add_link_options(LINKER:--disable-new-dtags)
endif()

include(AddEbb)
add_subdirectory(include/ebb)
add_subdirectory(lib)
add_subdirectory(tools)
include(InstallEbb)
if(SKBUILD)
  install(SCRIPT cmake/BundleLibraries.cmake COMPONENT tools)
endif()
if(EBB_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
