add_executable(ebb-opt
  Driver.cpp
  PipeMeasure.cpp
  ebb-opt.cpp)
ebb_use_mlir(ebb-opt)
target_link_libraries(ebb-opt PRIVATE
  EbbConversion EbbDialect EbbToolsCommon EbbTransforms)
