add_compile_options(-Wall -Wextra -Wno-unused-parameter)
if(EBB_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # Lets ccache recognize an unchanged precompiled header.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC takes the copy of an empty std::optional for a read. LLVM turns this off too.
  add_compile_options(-Wno-maybe-uninitialized)
endif()

# Parsing MLIR's headers is most of the time that a file takes to compile.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(EbbPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_precompile_headers(EbbPrecompiled PRIVATE
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/IR/Builders.h>
  <mlir/IR/BuiltinOps.h>
  <mlir/IR/DialectImplementation.h>
  <mlir/IR/OpImplementation.h>
  <mlir/IR/PatternMatch.h>
  <mlir/Pass/Pass.h>)

# All that clang-tidy needs of a build: the precompiled and generated headers.
add_custom_target(ebb-headers)
add_dependencies(ebb-headers EbbPrecompiled)

# Makes `target` use MLIR, and the internal headers under lib/.
function(ebb_use_mlir target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(${target} PUBLIC MLIR LLVM)
  # The header is compiled as a library's code is; an executable must match.
  if(CMAKE_POSITION_INDEPENDENT_CODE)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    target_compile_options(${target} PRIVATE -fPIC)
  endif()
  target_precompile_headers(${target} REUSE_FROM EbbPrecompiled)
endfunction()

# ebb_add_library(NAME SOURCE... [DEPENDS generated...] [LINK library...])
function(ebb_add_library name)
  cmake_parse_arguments(ARG "" "" "DEPENDS;LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  ebb_use_mlir(${name})
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  if(ARG_DEPENDS)
    add_dependencies(${name} ${ARG_DEPENDS})
    add_dependencies(ebb-headers ${ARG_DEPENDS})
  endif()
endfunction()

# ebb_add_plain_library(NAME SOURCE... [LINK library...])
#
# A library without LLVM in it, which can go to a machine that has no MLIR.
function(ebb_add_plain_library name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
endfunction()
