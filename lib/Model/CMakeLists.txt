ebb_add_library(EbbModel
  CustomCalls.cpp
  OpModel.cpp
  Placement.cpp
  Sizes.cpp
  StableHLOAttributes.cpp
  StableHLOLoops.cpp
  StableHLOModel.cpp
  Target.cpp
  UpstreamModel.cpp
  DEPENDS EbbDialectIncGen
  LINK EbbDialect)
