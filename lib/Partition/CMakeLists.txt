ebb_add_library(EbbPartition
  Annotations.cpp
  Lookups.cpp
  Mesh.cpp
  Partition.cpp
  ProductCut.cpp
  Reshard.cpp
  ShardWriter.cpp
  ShardedOp.cpp
  DEPENDS EbbDialectIncGen
  LINK EbbAnalysisImpl)
