ebb_add_library(EbbFit
  AimSearch.cpp
  Budget.cpp
  Choice.cpp
  FitDevices.cpp
  FitSession.cpp
  Loops/Alternatives.cpp
  Loops/Residuals.cpp
  Loops/Reversal.cpp
  Loops/ScanChoice.cpp
  Planner.cpp
  PreparedModule.cpp
  Rewriter.cpp
  SpareWorkspace.cpp
  Split/ChunkAlternatives.cpp
  Split/ChunkedRegion.cpp
  Split/Distribute.cpp
  Split/Invariants.cpp
  Split/LoopWriter.cpp
  Split/RegionCost.cpp
  Split/SplitGraph.cpp
  Split/SplitSearch.cpp
  Split/Splitter.cpp
  Split/Stacks.cpp
  Stages.cpp
  Tradeoff.cpp
  DEPENDS EbbDialectIncGen
  LINK EbbProfiling)
