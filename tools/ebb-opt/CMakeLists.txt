add_executable(ebb-opt
  Diagnostics.cpp
  Driver.cpp
  Input.cpp
  Output.cpp
  TextScan.cpp
  ebb-opt.cpp)
ebb_use_mlir(ebb-opt)
target_link_libraries(ebb-opt PRIVATE
  EbbConversion EbbDialect EbbStableHLO EbbTransforms)
