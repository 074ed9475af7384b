ebb_add_library(EbbTransforms
  Budget.cpp
  Fills.cpp
  Fit.cpp
  FitDevices.cpp
  FitPasses.cpp
  FitSummary.cpp
  HTML/Markup.cpp
  HTML/ReportPage.cpp
  InsertProfiling.cpp
  LoadCosts.cpp
  Loops/Alignment.cpp
  Loops/LoopFitting.cpp
  Loops/LoopMenu.cpp
  Loops/Residuals.cpp
  Loops/Reversal.cpp
  Loops/Trips.cpp
  Messages.cpp
  Planner.cpp
  PrintPasses.cpp
  Report.cpp
  ReportPass.cpp
  Rewriter.cpp
  Stages.cpp
  StripPass.cpp
  Tradeoff.cpp
  DEPENDS EbbDialectIncGen EbbPassesIncGen
  LINK EbbAnalysis EbbDialect)
