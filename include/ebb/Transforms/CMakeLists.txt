set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name Ebb)
add_public_tablegen_target(EbbPassesIncGen)
