# ebb_add_double(NAME VERSION SOURCE...) builds libNAME.so.VERSION in this folder.
function(ebb_add_double name version)
  add_library(${name}_double SHARED ${ARGN})
  set_target_properties(${name}_double PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${version}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_include_directories(${name}_double
    PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/lib)
  if(NOT name STREQUAL cuda)
    target_link_libraries(${name}_double PUBLIC cuda_double)
  endif()
  target_link_libraries(CudaDoubles INTERFACE ${name}_double)
  add_dependencies(check-ebb ${name}_double)
endfunction()

# A test that links this finds the doubles before any real library, even one on
# LD_LIBRARY_PATH.
add_library(CudaDoubles INTERFACE)
target_link_options(CudaDoubles INTERFACE
  LINKER:--disable-new-dtags LINKER:--no-as-needed)

find_package(Threads REQUIRED)
ebb_add_double(cuda 1 Devices.cpp Double.cpp Kernels.cpp Streams.cpp)
target_link_libraries(cuda_double PRIVATE LLVM Threads::Threads)
ebb_add_double(cublas 13 Cublas.cpp)
ebb_add_double(cudnn 9 Cudnn.cpp CudnnConvolutions.cpp CudnnRnn.cpp)
target_link_libraries(cudnn_double PRIVATE EbbRnnArithmetic)
ebb_add_double(nvtx3interop 1 Nvtx.cpp)
