ebb_add_library(EbbTransforms
  Budget.cpp
  Fills.cpp
  Fit.cpp
  FitPasses.cpp
  InsertProfiling.cpp
  LoadCosts.cpp
  Planner.cpp
  PrintPasses.cpp
  Report.cpp
  ReportPass.cpp
  Rewriter.cpp
  Stages.cpp
  StripPass.cpp
  DEPENDS EbbDialectIncGen EbbPassesIncGen
  LINK EbbAnalysis EbbDialect)
