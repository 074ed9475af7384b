file(CONFIGURE OUTPUT Version.inc CONTENT "#define EBB_VERSION \"@PROJECT_VERSION@\"\n")

# ebb_add_plugin(NAME LIBRARY...) builds NAME.cpp into lib/NAME.so.
function(ebb_add_plugin name)
  add_library(${name} MODULE ${name}.cpp)
  ebb_use_mlir(${name})
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  # An empty DEFINE_SYMBOL keeps the flags those of the precompiled header.
  set_target_properties(${name} PROPERTIES
    PREFIX "" DEFINE_SYMBOL "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

ebb_add_plugin(EbbPlugin EbbConversion EbbTransforms)
# Apart, since a host may have the real dialect.
ebb_add_plugin(EbbStableHLOPlugin EbbStableHLO)
