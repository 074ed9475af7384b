ebb_add_library(EbbPrepare
  AlignStacks.cpp
  AsRun.cpp
  Fills.cpp
  Flatten.cpp
  LoopBody.cpp
  Prepare.cpp
  ProtectDecisions.cpp
  RemoteCalls.cpp
  ShardRegions.cpp
  DEPENDS EbbDialectIncGen
  LINK EbbAnalysisImpl)
