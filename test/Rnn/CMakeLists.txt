find_package(nlohmann_json 3 REQUIRED)
set(inputs ${CMAKE_CURRENT_SOURCE_DIR}/Inputs)

ebb_add_plain_library(RnnBench Bench.cpp LINK EbbRnn)

# It has no MLIR in it, so that it can go to a machine with a GPU.
add_executable(RnnGpuCheck RnnGpuCheck.cpp)
set_target_properties(RnnGpuCheck PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(RnnGpuCheck PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(RnnGpuCheck PRIVATE
  EbbLazyBlas RnnBench nlohmann_json::nlohmann_json)
add_dependencies(check-ebb RnnGpuCheck)
foreach(device cpu cuda)
  add_test(NAME RnnVectors.${device}
    COMMAND RnnGpuCheck ${inputs}/rnn-vectors.json ${device})
endforeach()
set_tests_properties(RnnVectors.cuda PROPERTIES
  ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:cudnn_double>)

if(GTest_FOUND)
  ebb_add_unittest(RnnTest AutotunerTest.cpp BackendTest.cpp
    LINK RnnBench CudaDoubles)
  target_compile_definitions(RnnTest PRIVATE EBB_INPUTS_DIR="${inputs}")
endif()
