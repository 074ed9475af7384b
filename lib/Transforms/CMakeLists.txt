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
  ProtectDecisions.cpp
  Report.cpp
  ReportPass.cpp
  Rewriter.cpp
  RnnSlots.cpp
  Stages.cpp
  StripPass.cpp
  Tradeoff.cpp
  DEPENDS EbbDialectIncGen EbbPassesIncGen
  LINK EbbAnalysis EbbDialect)

# NDEBUG decides what a pass statistic holds, and libMLIR constructs it. So the
# file that has statistics must agree with MLIR, whatever our build type.
if(LLVM_ENABLE_ASSERTIONS)
  set(as_in_mlir -UNDEBUG)
else()
  set(as_in_mlir -DNDEBUG)
endif()
set_source_files_properties(FitPasses.cpp PROPERTIES
  COMPILE_OPTIONS ${as_in_mlir} SKIP_PRECOMPILE_HEADERS ON)
