# mlir-runner loads this, and has no sanitizer runtime.
add_library(CountingAllocator MODULE CountingAllocator.cpp)
target_compile_options(CountingAllocator PRIVATE -fno-sanitize=all)
target_link_options(CountingAllocator PRIVATE -fno-sanitize=all)
add_dependencies(check-ebb CountingAllocator)

file(GENERATE OUTPUT paths.json CONTENT "{
  \"ebb-opt\": \"$<TARGET_FILE:ebb-opt>\",
  \"ebb-run\": \"$<TARGET_FILE:ebb-run>\",
  \"cuda-doubles\": \"$<TARGET_FILE_DIR:cuda_double>\",
  \"c++\": \"${CMAKE_CXX_COMPILER}\",
  \"has-mpi\": $<TARGET_PROPERTY:EbbMpi,EBB_HAS_MPI>,
  \"allocator\": \"$<TARGET_FILE:CountingAllocator>\",
  \"plugin\": \"$<TARGET_FILE:EbbPlugin>\",
  \"mlir-opt\": \"${LLVM_TOOLS_BINARY_DIR}/mlir-opt\",
  \"mlir-runner\": \"${LLVM_TOOLS_BINARY_DIR}/mlir-runner\",
  \"runner-utils\": \"${LLVM_LIBRARY_DIR}/libmlir_c_runner_utils.so\"
}
")

execute_process(
  COMMAND ${Python3_EXECUTABLE} -c "import importlib.util as u, sys; \
sys.exit(not all(map(u.find_spec, ['jax', 'optax', 'pytest'])))"
  RESULT_VARIABLE modules_missing)
set(reason "the end-to-end tests need a Python with jax, optax and pytest \
(run scripts/test, or set Python3_EXECUTABLE)")
if(modules_missing)
  message(STATUS "Will skip some tests: ${reason}")
endif()

if(NOT modules_missing)
  add_test(NAME Python
    COMMAND ${Python3_EXECUTABLE} -B -m pytest --build=${PROJECT_BINARY_DIR}
      ${PROJECT_SOURCE_DIR}/test/Python)
else()
  add_test(NAME Python COMMAND ${CMAKE_COMMAND} -E echo "Skipped: ${reason}")
  set_tests_properties(Python PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
endif()

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file IN LISTS files)
  string(REGEX REPLACE "^test_(.*)\\.py$" "\\1" name ${file})
  file(STRINGS ${file} is_slow REGEX "^pytestmark = ")
  if(is_slow)
    continue() # `scripts/test --all` selects it by its mark.
  endif()
  if(modules_missing)
    add_test(NAME EndToEnd.${name}
      COMMAND ${CMAKE_COMMAND} -E echo "Skipped: ${reason}")
    set_tests_properties(EndToEnd.${name} PROPERTIES
      SKIP_REGULAR_EXPRESSION "Skipped")
  else()
    add_test(NAME EndToEnd.${name}
      COMMAND ${Python3_EXECUTABLE} -B -m pytest --build=${PROJECT_BINARY_DIR}
        ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  endif()
endforeach()
