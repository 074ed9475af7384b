add_executable(ebb-plan ebb-plan.cpp)
ebb_use_mlir(ebb-plan)
target_link_libraries(ebb-plan PRIVATE EbbFit EbbToolsCommon)
