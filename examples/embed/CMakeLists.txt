# A project of its own, which builds against an installed ebb:
#   cmake -S examples/embed -B /tmp/demo -DCMAKE_PREFIX_PATH=PREFIX

cmake_minimum_required(VERSION 3.20)
project(demo LANGUAGES C CXX)

find_package(ebb 0.1 REQUIRED) # Finds MLIR too.

list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

# mlir_tablegen() reads the directory's include paths.
include_directories(SYSTEM
  ${EBB_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})
include(DemoDialect.cmake)

add_executable(demo-fit demo-fit.cpp)
add_dependencies(demo-fit DemoIncGen)
target_link_libraries(demo-fit PRIVATE ebb::Transforms)
