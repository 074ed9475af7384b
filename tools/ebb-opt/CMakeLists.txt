add_executable(ebb-opt ebb-opt.cpp)
ebb_use_mlir(ebb-opt)
target_link_libraries(ebb-opt PRIVATE EbbDialect EbbStableHLO)
