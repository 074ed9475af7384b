# Needs nothing of NVIDIA's to build; see Api.def.
ebb_add_plain_library(EbbCuda
  Api.cpp
  CudaDevice.cpp
  CudaStream.cpp
  LINK EbbRuntime ${CMAKE_DL_LIBS})
