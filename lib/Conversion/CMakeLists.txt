ebb_add_library(EbbConversion
  LowerProfiling.cpp
  DEPENDS EbbConversionIncGen EbbDialectIncGen
  LINK EbbDialect EbbFormats)
