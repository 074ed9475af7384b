add_executable(ebb-run
  Emit.cpp Profiling.cpp Runner.cpp
  ebb-run.cpp)
ebb_use_mlir(ebb-run)
target_link_libraries(ebb-run PRIVATE EbbExecution EbbMpi EbbToolsCommon)
add_dependencies(ebb-run ebb-launcher)
