# The public queries, which hosts link as ebb::Analysis, are in Queries.
ebb_add_library(EbbAnalysisImpl
  BufferAssignment.cpp
  BufferLiveness.cpp
  CallContexts.cpp
  Copies.cpp
  DependenceOrdering.cpp
  Describe.cpp
  Devices.cpp
  Fusion.cpp
  Hoisting.cpp
  InstructionGraph.cpp
  LoopPairs.cpp
  MemoryCurve.cpp
  MemorySpaces.cpp
  ModuleOrdering.cpp
  PeakExplanation.cpp
  PeakMemory.cpp
  Place.cpp
  ResultStorage.cpp
  Routing.cpp
  Ties.cpp
  Unreduced.cpp
  ValueSources.cpp
  WrittenBuffers.cpp
  DEPENDS EbbDialectIncGen
  LINK EbbSolver EbbTarget)
