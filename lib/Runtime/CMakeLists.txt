ebb_add_plain_library(EbbRuntime
  CpuDevice.cpp
  ExecutionContext.cpp
  Stream.cpp
  LINK EbbFormats)
