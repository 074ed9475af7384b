ebb_add_library(EbbConversion
  BlockReduction.cpp
  Emitters.cpp
  Geometry.cpp
  JaxRnn.cpp
  KernelBuilder.cpp
  Launcher.cpp
  LibraryCalls.cpp
  LowerProfiling.cpp
  Lowering.cpp
  Nvvm.cpp
  Passes.cpp
  RnnCalls.cpp
  Runnable.cpp
  StableHLOElements.cpp
  StableHLOKernels.cpp
  StableHLOScalars.cpp
  ToLLVM.cpp
  UpstreamKernels.cpp
  DEPENDS EbbConversionIncGen EbbDialectIncGen
  LINK EbbAnalysis EbbDialect EbbFormats EbbStableHLO)
