//===- Verifiers.cpp - Checks that every op gets --------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StableHLO/Verifiers.h"

#include "StableHLO/Attributes.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using namespace mlir::ebb;
using namespace mlir::ebb::hlo;

ArrayRef<int64_t> hlo::getShape(Value value) {
  return cast<RankedTensorType>(value.getType()).getShape();
}

int64_t hlo::getRank(Value value) {
  return cast<RankedTensorType>(value.getType()).getRank();
}

ArrayRef<int64_t> hlo::getDims(Operation *op, StringRef name) {
  return op->getAttrOfType<DenseI64ArrayAttr>(name).asArrayRef();
}

int64_t hlo::getInt(Operation *op, StringRef name) {
  return op->getAttrOfType<IntegerAttr>(name).getInt();
}

static bool isQuantized(Type type) {
  return type.getDialect().getNamespace() == "quant";
}

bool hlo::areCompatible(Type lhs, Type rhs) {
  if (lhs == rhs)
    return true;
  if (isa<TupleType>(lhs) && isa<TupleType>(rhs))
    return llvm::equal(cast<TupleType>(lhs).getTypes(),
                       cast<TupleType>(rhs).getTypes(), areCompatible);
  if (isa<TensorType>(lhs) && isa<TensorType>(rhs))
    return succeeded(verifyCompatibleShape(lhs, rhs)) &&
           areCompatible(getElementTypeOrSelf(lhs), getElementTypeOrSelf(rhs));
  return isQuantized(lhs) && isQuantized(rhs);
}

LogicalResult hlo::verifyTypes(Operation *op, const Twine &what,
                               TypeRange types, const Twine &source,
                               TypeRange expected) {
  if (types.size() != expected.size())
    return op->emitOpError("has ") << types.size() << " " << what << ", but "
                                   << expected.size() << " " << source;
  for (size_t i = 0; i < types.size(); ++i)
    if (!areCompatible(types[i], expected[i]))
      return op->emitOpError("has ")
             << types[i] << " as #" << i << " of its " << what << ", but "
             << expected[i] << " among its " << source;
  return success();
}

LogicalResult hlo::verifyDims(Operation *op, const Twine &what,
                              ArrayRef<int64_t> dims, int64_t rank) {
  llvm::SmallBitVector seen(rank);
  for (int64_t dim : dims) {
    if (dim < 0 || dim >= rank)
      return op->emitOpError("names dimension ")
             << dim << " in " << what << ", but the rank is " << rank;
    if (seen.test(dim))
      return op->emitOpError("repeats dimension ") << dim << " in " << what;
    seen.set(dim);
  }
  return success();
}

LogicalResult hlo::verifyLengths(Operation *op, ArrayRef<StringRef> names,
                                 int64_t count) {
  for (StringRef name : names) {
    Attribute attr = op->getAttr(name);
    if (!attr)
      continue;
    auto array = dyn_cast<DenseArrayAttr>(attr);
    auto pairs = dyn_cast<ElementsAttr>(attr);
    int64_t length = array   ? array.size()
                     : pairs ? pairs.getNumElements() / 2
                             : 0;
    if (length != count)
      return op->emitOpError("needs ")
             << count << " entries in '" << name << "', but has " << length;
  }
  return success();
}

LogicalResult hlo::verifyShape(Operation *op, Value result,
                               ArrayRef<int64_t> shape) {
  if (succeeded(verifyCompatibleShape(getShape(result), shape)))
    return success();
  InFlightDiagnostic error = op->emitOpError("should give the shape [");
  llvm::interleave(
      shape,
      [&](int64_t size) {
        error << (ShapedType::isDynamic(size) ? "?" : std::to_string(size));
      },
      [&] { error << ", "; });
  return error << "], but gives " << result.getType();
}

static LogicalResult verifyCount(Operation *op, StringRef noun, unsigned count,
                                 Arity arity) {
  if (count >= arity.min && count <= arity.max)
    return success();
  return op->emitOpError("needs ")
         << (arity.min == arity.max ? "" : "at least ") << arity.min << " "
         << noun << (arity.min == 1 ? "" : "s") << ", but has " << count;
}

/// Returns what `attr` should be if it is not that, and else an empty string.
static std::string findMismatch(Attribute attr, const AttrSpec &spec,
                                StringRef dialect) {
  auto expect = [](bool holds, const Twine &what) {
    return holds ? std::string() : what.str();
  };
  auto isOwn = [&](Attribute value) {
    return getAttrBody(value, dialect, spec.mnemonic).has_value();
  };
  auto typed = dyn_cast<TypedAttr>(attr);
  auto array = dyn_cast<ArrayAttr>(attr);
  switch (spec.kind) {
  case AttrKind::Any:
    return {};
  case AttrKind::Array:
    return expect(isa<ArrayAttr>(attr), "an array");
  case AttrKind::Bool:
    return expect(isa<BoolAttr>(attr), "true or false");
  case AttrKind::Bools:
    return expect(isa<DenseBoolArrayAttr>(attr), "an array<i1>");
  case AttrKind::Dictionary:
    return expect(isa<DictionaryAttr>(attr), "a dictionary");
  case AttrKind::Dims:
    return expect(isa<DenseI64ArrayAttr>(attr), "an array<i64>");
  case AttrKind::Elements:
    return expect(isa<ElementsAttr>(attr), "a tensor");
  case AttrKind::F32:
    return expect(isa<FloatAttr>(attr) && typed.getType().isF32(), "an f32");
  case AttrKind::I32:
    return expect(isa<IntegerAttr>(attr) &&
                      typed.getType().isSignlessInteger(32),
                  "an i32");
  case AttrKind::I64:
    return expect(isa<IntegerAttr>(attr) &&
                      typed.getType().isSignlessInteger(64),
                  "an i64");
  case AttrKind::Pairs: {
    auto pairs = dyn_cast<DenseIntElementsAttr>(attr);
    return expect(pairs && pairs.getElementType().isSignlessInteger(64) &&
                      pairs.getType().getRank() == 2 &&
                      pairs.getType().getDimSize(1) == 2,
                  "a tensor<Nx2xi64>");
  }
  case AttrKind::String:
  case AttrKind::SymbolName:
    return expect(isa<StringAttr>(attr), "a string");
  case AttrKind::SymbolRef:
    return expect(isa<FlatSymbolRefAttr>(attr), "a symbol");
  case AttrKind::SymbolRefs:
    return expect(array &&
                      llvm::all_of(array, llvm::IsaPred<FlatSymbolRefAttr>),
                  "an array of symbols");
  case AttrKind::Unit:
    return expect(isa<UnitAttr>(attr), "without a value");
  case AttrKind::Enums:
    return expect(array && llvm::all_of(array, isOwn),
                  "an array of #" + dialect + "." + spec.mnemonic);
  case AttrKind::Enum:
  case AttrKind::Compound:
  case AttrKind::List:
    return expect(isOwn(attr), "a #" + dialect + "." + spec.mnemonic);
  }
  llvm_unreachable("unknown kind of attribute");
}

static LogicalResult verifyAttrs(Operation *op, const OpSpec &spec) {
  for (const AttrSpec &attrSpec : spec.attrs) {
    Attribute attr = op->getAttr(attrSpec.name);
    if (!attr) {
      if (attrSpec.required)
        return op->emitOpError("needs the attribute '") << attrSpec.name << "'";
      continue;
    }
    std::string expected =
        findMismatch(attr, attrSpec, op->getName().getDialectNamespace());
    if (!expected.empty())
      return op->emitOpError("needs '")
             << attrSpec.name << "' to be " << expected;
  }
  return success();
}

static LogicalResult verifyRegions(Operation *op) {
  StringRef terminator = op->getName().getDialectNamespace() == "sdy"
                             ? "sdy.return"
                             : "stablehlo.return";
  for (Region &region : op->getRegions()) {
    if (!region.hasOneBlock())
      return op->emitOpError("needs exactly one block in region #")
             << region.getRegionNumber();
    Block &block = region.front();
    if (block.empty() || block.back().getName().getStringRef() != terminator)
      return op->emitOpError("needs region #")
             << region.getRegionNumber() << " to end with '" << terminator
             << "'";
  }
  return success();
}

LogicalResult hlo::verifyStructure(Operation *op, const OpSpec &spec) {
  if (failed(verifyCount(op, "operand", op->getNumOperands(), spec.operands)) ||
      failed(verifyCount(op, "result", op->getNumResults(), spec.results)) ||
      failed(verifyCount(op, "region", op->getNumRegions(), spec.regions)) ||
      failed(verifyCount(op, "successor", op->getNumSuccessors(), 0)) ||
      failed(verifyAttrs(op, spec)) || failed(verifyRegions(op)))
    return failure();

  if (!spec.has(AnyTypes))
    for (TypeRange types :
         {TypeRange(op->getOperands()), TypeRange(op->getResults())})
      for (Type type : types)
        if (!isa<RankedTensorType>(type))
          return op->emitOpError("works on ranked tensors, not on ") << type;

  if (!spec.has(Terminator))
    return success();
  Operation *parent = op->getParentOp();
  if (parent && !getSpec(parent->getName()) &&
      !isa<FunctionOpInterface>(parent))
    return op->emitOpError("cannot end a region of '")
           << parent->getName() << "'";
  return OpTrait::impl::verifyIsTerminator(op);
}

LogicalResult hlo::verifyCallees(Operation *op,
                                 SymbolTableCollection &symbols) {
  auto find = [&](Attribute name) {
    auto callee = symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
        op, cast<SymbolRefAttr>(name));
    if (!callee)
      op->emitOpError("calls ") << name << ", which is not a function";
    return callee;
  };
  StringRef name = op->getName().getStringRef();
  if (name == "stablehlo.custom_call") {
    auto callees = op->getAttrOfType<ArrayAttr>("called_computations");
    return success(!callees || llvm::all_of(callees, find));
  }
  if (name != "stablehlo.composite")
    return success();
  FunctionOpInterface callee = find(op->getAttr("decomposition"));
  return success(callee &&
                 succeeded(verifyTypes(op, "operands", op->getOperandTypes(),
                                       "decomposition's arguments",
                                       callee.getArgumentTypes())) &&
                 succeeded(verifyTypes(op, "results", op->getResultTypes(),
                                       "decomposition's results",
                                       callee.getResultTypes())));
}
