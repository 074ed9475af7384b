ebb_add_library(EbbPrepare
  AlignStacks.cpp
  AsRun.cpp
  Fills.cpp
  Flatten.cpp
  Invariants.cpp
  LoopBody.cpp
  MergeBranches.cpp
  Prepare.cpp
  ProtectDecisions.cpp
  RemoteCalls.cpp
  Scatters.cpp
  ShardRegions.cpp
  SinkCopies.cpp
  SmallReductions.cpp
  StackConstraints.cpp
  WholeProducts.cpp
  DEPENDS EbbDialectIncGen
  LINK EbbAnalysisImpl EbbPartition)
