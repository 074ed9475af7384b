add_executable(ebb-run
  Profiling.cpp Runner.cpp
  ebb-run.cpp)
ebb_use_mlir(ebb-run)
target_link_libraries(ebb-run PRIVATE EbbExecution EbbToolsCommon)
