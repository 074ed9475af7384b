ebb_add_library(EbbAnalysis
  BufferAssignment.cpp
  BufferLiveness.cpp
  CallContexts.cpp
  CostKeys.cpp
  Describe.cpp
  Devices.cpp
  Flatten.cpp
  Fusion.cpp
  Hoisting.cpp
  InstructionGraph.cpp
  LoopPairs.cpp
  MeasuredCosts.cpp
  MemoryCurve.cpp
  MemorySpaces.cpp
  ModuleOrdering.cpp
  PeakExplanation.cpp
  PeakMemory.cpp
  Queries.cpp
  Recomputation.cpp
  ResultStorage.cpp
  ShardRegions.cpp
  Sites.cpp
  DEPENDS EbbDialectIncGen
  LINK EbbFormats EbbModel EbbSolver)
