//===- Interfaces.td - What ebb asks of an op --------------*- tablegen -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_DIALECT_INTERFACES_TD
#define EBB_DIALECT_INTERFACES_TD

include "mlir/IR/OpBase.td"

def Ebb_PlannableOpInterface : OpInterface<"PlannableOpInterface"> {
  let cppNamespace = "::mlir::ebb";
  let description = [{
    Tells ebb what MLIR's own interfaces cannot: an op's work, its scratch
    memory, and which buffers it shares. Every method has a default.

    Effects still come from `MemoryEffectOpInterface`. An op that is not free of
    them keeps its place among the other effects and runs once, whatever it
    answers here.
  }];

  let methods = [
    InterfaceMethod<[{
        The flops of the op's matrix products and convolutions, at two for each
        multiply-add.
      }], "double", "getMatrixFlops", (ins), "", "return 0;">,
    InterfaceMethod<[{
        The flops of the rest of its arithmetic. ebb itself counts the bytes
        that the op reads and writes.
      }], "double", "getOtherFlops", (ins), "", "return 0;">,
    InterfaceMethod<[{
        The device memory that the op takes while it runs, besides its operands
        and results.
      }], "int64_t", "getWorkspaceBytes", (ins), "", "return 0;">,
    InterfaceMethod<[{
        Whether a second run gives the same results. If not, the op may move,
        but is neither repeated nor merged with an equal op.
      }], "bool", "isRepeatable", (ins), "", "return true;">,
    InterfaceMethod<[{
        Whether the op's one result lies in the buffer of its first operand, as
        a reshape's does. It has no say for an op with regions.
      }], "bool", "isView", (ins), "", "return false;">,
    InterfaceMethod<[{
        The operand whose buffer `result` takes over if nothing reads it later,
        and copies otherwise. With null, a destination-style op has its tied
        operand, and any other op a new buffer.
      }], "::mlir::OpOperand *", "getUpdatedOperand",
      (ins "::mlir::OpResult":$result), "", "return nullptr;">,
  ];
}

#endif // EBB_DIALECT_INTERFACES_TD
