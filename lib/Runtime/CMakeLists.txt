ebb_add_plain_library(EbbRuntime
  CpuDevice.cpp
  ExecutionContext.cpp
  Hooks.cpp
  HostCopies.cpp
  ProfileOutput.cpp
  Profiler.cpp
  Stream.cpp
  StreamTimers.cpp
  LINK EbbFormats)

# The same code, for programs that another host runs.
add_library(ebb_runtime SHARED $<TARGET_OBJECTS:EbbRuntime>)
target_link_libraries(ebb_runtime PRIVATE EbbRuntime)
set_target_properties(ebb_runtime PROPERTIES
  LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_subdirectory(Cuda)

# What computes on the CPU. Only this part needs OpenBLAS.
find_package(Threads REQUIRED)
find_library(EBB_OPENBLAS openblas REQUIRED)
find_path(EBB_OPENBLAS_INCLUDE openblas_config.h PATH_SUFFIXES openblas REQUIRED)
ebb_add_plain_library(EbbKernels
  Allocator.cpp
  Checks.cpp
  Devices.cpp
  Interrupt.cpp
  MatrixLibrary.cpp
  ThreadPool.cpp
  LINK EbbCuda EbbRuntime Threads::Threads ${EBB_OPENBLAS})
target_include_directories(EbbKernels SYSTEM PRIVATE ${EBB_OPENBLAS_INCLUDE})

add_subdirectory(Rnn)
add_subdirectory(Remote)
