# The part that needs no matrix library and no device.
ebb_add_plain_library(EbbRnnArithmetic CpuNetwork.cpp Problem.cpp)

ebb_add_plain_library(EbbRnn
  Autotuner.cpp
  Backend.cpp
  Backends.cpp
  CpuBackend.cpp
  CudnnBackend.cpp
  Session.cpp
  LINK EbbKernels EbbRnnArithmetic)
