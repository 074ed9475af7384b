ebb_add_library(EbbModel
  Attributes.cpp
  CustomCalls.cpp
  Indices.cpp
  LoopModel.cpp
  Numerics.cpp
  OpModel.cpp
  Placement.cpp
  Sharding.cpp
  Sizes.cpp
  StableHLOAttributes.cpp
  StableHLOLoops.cpp
  StableHLOModel.cpp
  StableHLORows.cpp
  UpstreamLoops.cpp
  UpstreamModel.cpp
  UserMarks.cpp
  DEPENDS EbbDialectIncGen
  LINK EbbDialect EbbSupport)
