ebb_add_library(EbbAnalysis Queries.cpp
  DEPENDS EbbDialectIncGen
  LINK EbbPrepare)
