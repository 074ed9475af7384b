# A missing test tool costs its tests, and never the build of the tools.
find_package(Python3 COMPONENTS Interpreter)
find_program(EBB_LIT NAMES lit lit-22 llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR})
find_program(EBB_FILECHECK FileCheck
  HINTS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH)
find_package(GTest QUIET)

add_custom_target(check-ebb
  COMMAND ${CMAKE_CTEST_COMMAND} --output-on-failure
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
  USES_TERMINAL)
add_dependencies(check-ebb ebb-opt ebb-plan ebb-run ebb_runtime)

if(EBB_LIT AND EBB_FILECHECK AND Python3_FOUND)
  configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
  add_test(NAME lit
    COMMAND ${EBB_LIT} -sv --show-unsupported ${CMAKE_CURRENT_BINARY_DIR})
else()
  message(WARNING "The lit tests are off: they need Python 3, lit and "
    "FileCheck (Debian: python3 llvm-22-tools mlir-22-tools).")
endif()

add_subdirectory(CudaDouble)

if(GTest_FOUND)
  add_subdirectory(unit)
else()
  message(WARNING
    "The unit tests are off: they need GoogleTest (Debian: libgtest-dev).")
endif()

add_subdirectory(Rnn)
add_subdirectory(Embedding)
add_subdirectory(EndToEnd)
