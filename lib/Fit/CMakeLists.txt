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
  Stages.cpp
  Tradeoff.cpp
  DEPENDS EbbDialectIncGen
  LINK EbbProfiling)
