ebb_add_library(EbbModel
  CustomCalls.cpp
  Indices.cpp
  Labels.cpp
  LoopModel.cpp
  Numerics.cpp
  OpModel.cpp
  Placement.cpp
  Promises.cpp
  RnnModel.cpp
  Sharding.cpp
  Sizes.cpp
  StableHLOAttributes.cpp
  StableHLOLoops.cpp
  StableHLOModel.cpp
  StableHLORows.cpp
  Target.cpp
  UpstreamLoops.cpp
  UpstreamModel.cpp
  DEPENDS EbbDialectIncGen
  LINK EbbDialect)
