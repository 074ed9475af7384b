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
    them keeps its place among the other effects and runs once, unless it answers
    `hasOnlyBufferEffects`.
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
    InterfaceMethod<[{
        An operand whose contents the op destroys, or null. All the readers of
        that operand then run once, and in the written order.
      }], "::mlir::Value", "getOverwrittenOperand", (ins), "", "return {};">,
    InterfaceMethod<[{
        Whether the effects that the op declares only allocate its results and
        overwrite that operand. They then do not hold the op in its place.
      }], "bool", "hasOnlyBufferEffects", (ins), "", "return false;">,
    InterfaceMethod<[{
        Which dimensions of the operands and results go together, as in
        `einsum`: `ik,kj->ij`. A letter that a result lacks is summed over, and
        `*` is a dimension that cannot be cut. A fit may then run the op on
        chunks, with the same attributes. With an empty string, the op is cut
        only as its `TilingInterface` allows.
      }], "std::string", "getDimensionLabels", (ins), "", "return {};">,
  ];
}

def Ebb_RuntimeCallOpInterface : OpInterface<"RuntimeCallOpInterface"> {
  let cppNamespace = "::mlir::ebb";
  let description = [{
    Marks an op that becomes a call of ebb's runtime. The call takes the address
    of each operand. XLA cannot run it, so the default target is `ebb`.
  }];
}

def Ebb_RemoteCallOpInterface : OpInterface<"RemoteCallOpInterface"> {
  let cppNamespace = "::mlir::ebb";
  let description = [{
    An op that starts a function on a named device, and goes on at once. Its
    operands and results take memory until the caller waits.
  }];
  let methods = [
    InterfaceMethod<"The function that it starts.",
      "::mlir::FlatSymbolRefAttr", "getCalleeAttr">,
    InterfaceMethod<"Makes it start another function of the same type.",
      "void", "setCalleeAttr", (ins "::mlir::FlatSymbolRefAttr":$callee)>,
    InterfaceMethod<"The device that runs the function.",
      "::mlir::StringAttr", "getDeviceAttr">,
    InterfaceMethod<"The op of the same block before which the caller waits.",
      "::mlir::Operation *", "getWait">,
  ];
}

def Ebb_TunableOpInterface : OpInterface<"TunableOpInterface"> {
  let cppNamespace = "::mlir::ebb";
  let description = [{
    An op that has faster algorithms if it gets more workspace. A fit plans for
    the least, and then offers what the budget has left as `ebb.spare_bytes`.
    The op counts those in its `getWorkspaceBytes`.
  }];
  let methods = [
    InterfaceMethod<"The workspace without the spare bytes.",
      "int64_t", "getLeastWorkspaceBytes">,
    InterfaceMethod<"Ops with equal keys share an algorithm, and grow together.",
      "::mlir::Attribute", "getAlgorithmKey">,
  ];
}

#endif // EBB_DIALECT_INTERFACES_TD
