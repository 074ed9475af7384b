ebb_add_library(EbbStableHLO
  AttributeDirectives.cpp
  Attributes.cpp
  BooleanConstants.cpp
  CommonDirectives.cpp
  CompanionOps.cpp
  ConvLayouts.cpp
  Dialects.cpp
  OpModel.cpp
  OpSpec.cpp
  RegionDirectives.cpp
  StableHLOOps.cpp
  Syntax.cpp
  Verifiers.cpp
  VerifyShapes.cpp
  VerifySignatures.cpp
  LINK EbbSupport)
