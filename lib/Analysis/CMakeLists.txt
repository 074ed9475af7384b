ebb_add_library(EbbAnalysis
  BufferLiveness.cpp
  CallContexts.cpp
  Describe.cpp
  Flatten.cpp
  Fusion.cpp
  Hoisting.cpp
  InstructionGraph.cpp
  MemorySpaces.cpp
  ModuleOrdering.cpp
  PeakExplanation.cpp
  PeakMemory.cpp
  ResultStorage.cpp
  LINK EbbModel EbbSolver)
