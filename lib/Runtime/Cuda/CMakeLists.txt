# Needs nothing of NVIDIA's to build; see Api.def.
ebb_add_plain_library(EbbCuda
  Api.cpp
  Convolutions.cpp
  CudaDevice.cpp
  CudaStream.cpp
  Launches.cpp
  Products.cpp
  Segments.cpp
  LINK EbbRuntime ${CMAKE_DL_LIBS})
