ebb_add_library(EbbProfiling
  CostKeys.cpp
  InsertHooks.cpp
  MeasuredCosts.cpp
  ReadProfile.cpp
  Sites.cpp
  DEPENDS EbbDialectIncGen
  LINK EbbFormats EbbPrepare)
