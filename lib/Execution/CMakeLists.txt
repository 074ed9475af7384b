# Uses only LLVM's support library, which whoever links this provides.
ebb_add_plain_library(EbbArrays
  Manifest.cpp
  Npy.cpp
  RawArrays.cpp
  LINK EbbFormats)

ebb_add_library(EbbExecution
  Arrays.cpp
  Executable.cpp
  Jit.cpp
  JitBackend.cpp
  Job.cpp
  LINK EbbArrays EbbConversion EbbKernels EbbRemote EbbRnn)
