ebb_add_library(EbbModel
  Attributes.cpp
  ChunkModel.cpp
  CustomCalls.cpp
  DimensionRule.cpp
  Indexing.cpp
  Indices.cpp
  Linearity.cpp
  LoopModel.cpp
  Numerics.cpp
  OpModel.cpp
  Placement.cpp
  RegionRules.cpp
  Sharding.cpp
  Sizes.cpp
  StableHLOAttributes.cpp
  StableHLOChunks.cpp
  StableHLOLoops.cpp
  StableHLOModel.cpp
  StableHLORows.cpp
  StableHLORules.cpp
  UpstreamChunks.cpp
  UpstreamLoops.cpp
  UpstreamModel.cpp
  UpstreamRules.cpp
  UserMarks.cpp
  DEPENDS EbbDialectIncGen
  LINK EbbDialect EbbSupport)
