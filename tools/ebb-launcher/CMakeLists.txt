add_library(EbbLazyBlas OBJECT LazyBlas.cpp)
target_include_directories(EbbLazyBlas SYSTEM PRIVATE ${EBB_OPENBLAS_INCLUDE})
target_link_options(EbbLazyBlas INTERFACE LINKER:--as-needed)

# The objects bring in the whole C interface, which the program finds here.
add_executable(ebb-launcher
  Launch.cpp
  ebb-launcher.cpp
  $<TARGET_OBJECTS:EbbCuda>
  $<TARGET_OBJECTS:EbbKernels>
  $<TARGET_OBJECTS:EbbRnn>
  $<TARGET_OBJECTS:EbbRuntime>)
target_include_directories(ebb-launcher PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(ebb-launcher PRIVATE EbbArrays EbbLazyBlas EbbRnn
  $<TARGET_FILE:LLVMSupport> $<TARGET_FILE:LLVMDemangle>)
target_link_options(ebb-launcher PRIVATE LINKER:--gc-sections
  "LINKER:--export-dynamic-symbol=ebb*"
  "LINKER:--export-dynamic-symbol=__trunc?fbf2")
