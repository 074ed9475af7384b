include(GoogleTest)

# The tests without MLIR in them, which have the label `runtime`.
add_custom_target(ebb-runtime-tests)

# ebb_add_unittest(NAME SOURCE... [LINK library...])
#
# A test of a library that uses MLIR shares that library's precompiled header.
function(ebb_add_unittest name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/lib)
  target_compile_definitions(${name} PRIVATE
    EBB_INPUTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/Inputs")
  target_link_libraries(${name} PRIVATE ${ARG_LINK} GTest::gtest_main)
  foreach(library IN LISTS ARG_LINK)
    get_target_property(header ${library} PRECOMPILE_HEADERS_REUSE_FROM)
    if(header)
      ebb_use_mlir(${name})
      break()
    endif()
  endforeach()
  set(label compiler)
  if(NOT header)
    set(label runtime)
    add_dependencies(ebb-runtime-tests ${name})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS ${label})
  add_dependencies(check-ebb ${name})
endfunction()

ebb_add_unittest(SolverTest
  Solver/OffloadTest.cpp
  Solver/OffsetsTest.cpp Solver/OptimalityTest.cpp Solver/PlanCheckTest.cpp
  Solver/ProblemFileTest.cpp Solver/SearchTest.cpp Solver/TimelineTest.cpp
  LINK EbbSolver)
ebb_add_unittest(PassesTest
  Analysis/OrderingTest.cpp Fit/AimSearchTest.cpp Fit/BudgetTest.cpp
  Profiling/ReadProfileTest.cpp Target/CardTest.cpp Transforms/EmbeddingTest.cpp
  LINK EbbTransforms)
ebb_add_unittest(ExecutionTest Execution/ExecutableTest.cpp LINK EbbExecution)
ebb_add_unittest(CudaTest Runtime/CudaStreamTest.cpp LINK EbbCuda CudaDoubles)
ebb_add_unittest(ProfilingTest Formats/FilesTest.cpp Runtime/ProfilerTest.cpp
  LINK EbbRuntime)
ebb_add_unittest(RemoteTest
  Runtime/RemoteCallTest.cpp Runtime/TransferLogTest.cpp
  LINK EbbRemote)
