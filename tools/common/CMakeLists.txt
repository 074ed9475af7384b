ebb_add_library(EbbToolsCommon
  Arguments.cpp
  Diagnostics.cpp
  Input.cpp
  Nesting.cpp
  Output.cpp
  LINK EbbFormats EbbStableHLO)
target_include_directories(EbbToolsCommon PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
