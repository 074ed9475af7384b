ebb_add_library(EbbExecution
  Arrays.cpp
  Executable.cpp
  Jit.cpp
  Npy.cpp
  LINK EbbConversion EbbKernels)
