ebb_add_library(EbbDialect
  Bufferization.cpp
  Ebb.cpp
  DEPENDS EbbDialectIncGen)
