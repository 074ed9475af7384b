ebb_add_library(EbbDialect
  Bufferization.cpp
  Ebb.cpp
  Interfaces.cpp
  Profiling.cpp
  Remote.cpp
  Rnn.cpp
  RnnInterfaces.cpp
  DEPENDS EbbDialectIncGen)
