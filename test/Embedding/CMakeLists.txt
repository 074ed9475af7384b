add_dependencies(check-ebb EbbPlugin EbbStableHLOPlugin)

# example.test builds the example against an installed ebb. This target is never
# built; it gives clang-tidy the example's flags and generated headers.
include(${PROJECT_SOURCE_DIR}/examples/embed/DemoDialect.cmake)
add_dependencies(ebb-headers DemoIncGen)
add_library(DemoForLinting OBJECT EXCLUDE_FROM_ALL
  ${PROJECT_SOURCE_DIR}/examples/embed/demo-fit.cpp)
ebb_use_mlir(DemoForLinting)
target_include_directories(DemoForLinting SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(DemoForLinting ebb-headers)
