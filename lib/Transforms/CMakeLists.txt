ebb_add_library(EbbTransforms
  FitPasses.cpp
  MarkPasses.cpp
  PrintPasses.cpp
  ReportPass.cpp
  ShardingPasses.cpp
  DEPENDS EbbDialectIncGen EbbPassesIncGen
  LINK EbbAnalysis EbbReport)

# NDEBUG decides what a pass statistic holds, and libMLIR constructs it. So the
# file that has statistics must agree with MLIR, whatever our build type.
if(LLVM_ENABLE_ASSERTIONS)
  set(as_in_mlir -UNDEBUG)
else()
  set(as_in_mlir -DNDEBUG)
endif()
set_source_files_properties(FitPasses.cpp PROPERTIES
  COMPILE_OPTIONS ${as_in_mlir} SKIP_PRECOMPILE_HEADERS ON)
