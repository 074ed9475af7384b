set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name EbbConversion)
add_public_tablegen_target(EbbConversionIncGen)
