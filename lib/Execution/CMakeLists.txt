# Uses only LLVM's support library, which whoever links this provides.
ebb_add_plain_library(EbbArrays
  Manifest.cpp
  Npy.cpp
  RawArrays.cpp
  LINK EbbFormats)

find_library(EBB_ZIP zip REQUIRED)
find_path(EBB_ZIP_INCLUDE zip.h REQUIRED)
ebb_add_library(EbbExecution
  Arrays.cpp
  Executable.cpp
  Jit.cpp
  JitBackend.cpp
  Job.cpp
  Npz.cpp
  LINK EbbArrays EbbConversion EbbKernels EbbRemote EbbRnn ${EBB_ZIP})
target_include_directories(EbbExecution SYSTEM PRIVATE ${EBB_ZIP_INCLUDE})
