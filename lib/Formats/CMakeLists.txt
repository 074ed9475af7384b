ebb_add_plain_library(EbbFormats
  Files.cpp)
