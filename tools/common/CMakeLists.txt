ebb_add_library(EbbToolsCommon
  Diagnostics.cpp
  Input.cpp
  Nesting.cpp
  Output.cpp
  LINK EbbFormats EbbStableHLO)
target_include_directories(EbbToolsCommon PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
