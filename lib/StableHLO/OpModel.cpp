//===- OpModel.cpp - Registers an op from its description -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// One class stands in for what ODS would generate for each of some 190 ops,
// which would take minutes to compile and which nothing would call.
//
//===----------------------------------------------------------------------===//

#include "StableHLO/Attributes.h"
#include "StableHLO/OpSpec.h"
#include "StableHLO/Syntax.h"
#include "StableHLO/Verifiers.h"
#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;
using namespace mlir::ebb::hlo;

/// Starts an op's properties in bytecode. The real StableHLO encodes them in
/// another way, which must not be misread as an op without attributes.
static constexpr uint64_t kBytecodeTag = 0xEBB0EBB0;

/// An op's properties are one dictionary, null when empty. So it keeps even an
/// attribute that a newer StableHLO has added.
static DictionaryAttr &getDictionary(OpaqueProperties properties) {
  return *properties.as<DictionaryAttr *>();
}

static DictionaryAttr &getDictionary(Operation *op) {
  return getDictionary(op->getPropertiesStorage());
}

/// XLA takes a custom call for pure unless told otherwise. A token or a callee
/// is reason enough to doubt that.
static bool isEffectfulCustomCall(Operation *op) {
  if (op->getName().getStringRef() != "stablehlo.custom_call")
    return false;
  auto declared = op->getAttrOfType<BoolAttr>("has_side_effect");
  auto callees = op->getAttrOfType<ArrayAttr>("called_computations");
  return (declared && declared.getValue()) || (callees && !callees.empty()) ||
         llvm::any_of(op->getOperandTypes(), isToken) ||
         llvm::any_of(op->getResultTypes(), isToken);
}

namespace {

/// The trait by which `getSpec` knows an op of the tables.
struct FromTable {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FromTable)
};

/// Implements the interfaces for every op of the tables.
class TableOp : public Op<TableOp, MemoryEffectOpInterface::Trait,
                          OpAsmOpInterface::Trait, SymbolUserOpInterface::Trait,
                          BytecodeOpInterface::Trait> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TableOp)
  using Op::Op;

  static bool classof(Operation *op) { return getSpec(op->getName()); }

  static detail::InterfaceMap getInterfaces() {
    return detail::InterfaceMap::get<MemoryEffectOpInterface::Trait<TableOp>,
                                     OpAsmOpInterface::Trait<TableOp>,
                                     SymbolUserOpInterface::Trait<TableOp>,
                                     BytecodeOpInterface::Trait<TableOp>>();
  }

  void getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
    Operation *op = getOperation();
    const OpSpec &spec = *getSpec(op->getName());
    if (spec.has(Effectful) || isEffectfulCustomCall(op)) {
      effects.emplace_back(MemoryEffects::Read::get());
      effects.emplace_back(MemoryEffects::Write::get());
    } else if (spec.has(Unmergeable)) {
      // The one effect that stops CSE but not the removal of dead code.
      for (OpResult result : op->getResults())
        effects.emplace_back(MemoryEffects::Allocate::get(), result);
    }
  }

  // Values are named as StableHLO names them, so that output and input diff.
  void getAsmResultNames(OpAsmSetValueNameFn setName) {
    Operation *op = getOperation();
    const OpSpec &spec = *getSpec(op->getName());
    for (auto [result, name] : llvm::zip(op->getResults(), spec.resultNames))
      setName(result, name);
    if (spec.name == "stablehlo.constant")
      for (Value result : op->getResults())
        setName(result,
                isa<IntegerType>(getElementTypeOrSelf(result)) ? "c" : "cst");
  }

  void getAsmBlockArgumentNames(Region &region, OpAsmSetValueNameFn setName) {
    Operation *op = getOperation();
    StringRef name = op->getName().getStringRef();
    for (BlockArgument argument : region.getArguments()) {
      if (name == "stablehlo.while")
        setName(argument, "iterArg");
      else if (name == "chlo.scan")
        setName(argument, argument.getArgNumber() < getNumScanInputs(op)
                              ? "input"
                              : "carry");
    }
  }

  LogicalResult verifySymbolUses(SymbolTableCollection &symbols) {
    return verifyCallees(getOperation(), symbols);
  }

  static LogicalResult readProperties(DialectBytecodeReader &reader,
                                      OperationState &state) {
    uint64_t tag = 0;
    if (failed(reader.readVarInt(tag)) || tag != kBytecodeTag)
      return reader.emitError("'") << state.name << "' was not written by ebb";
    return reader.readOptionalAttribute(
        state.getOrAddProperties<DictionaryAttr>());
  }

  void writeProperties(DialectBytecodeWriter &writer) {
    writer.writeVarInt(kBytecodeTag);
    writer.writeOptionalAttribute(getDictionary(getOperation()));
  }
};

class OpModel final : public OperationName::Impl {
public:
  OpModel(Dialect &dialect, OpSpec description, TypeID typeID)
      : Impl(description.name, &dialect, typeID, TableOp::getInterfaces()),
        spec(std::move(description)), syntax(spec) {}

  const OpSpec &getSpec() const { return spec; }

  bool hasTrait(TypeID id) final {
    if (id == TypeID::get<FromTable>())
      return true;
    if (id == TypeID::get<OpTrait::IsTerminator>())
      return spec.has(Terminator);
    if (id == TypeID::get<OpTrait::IsIsolatedFromAbove>())
      return spec.has(Isolated);
    if (id == TypeID::get<OpTrait::HasRecursiveMemoryEffects>() ||
        id == TypeID::get<OpTrait::SingleBlock>())
      return spec.regions.max > 0;
    return false;
  }

  OperationName::ParseAssemblyFn getParseAssemblyFn() final {
    return [this](OpAsmParser &parser, OperationState &state) {
      return syntax.parse(parser, state);
    };
  }
  void printAssembly(Operation *op, OpAsmPrinter &printer, StringRef) final {
    syntax.print(op, printer);
  }

  LogicalResult verifyInvariants(Operation *op) final {
    return verifyStructure(op, spec);
  }
  LogicalResult verifyRegionInvariants(Operation *op) final {
    if (spec.has(Isolated) &&
        failed(OpTrait::impl::verifyIsIsolatedFromAbove(op)))
      return failure();
    return spec.verifier ? spec.verifier(op) : success();
  }

  // Simplifying is XLA's business: a module leaves with the ops it came with.
  LogicalResult foldHook(Operation *, ArrayRef<Attribute>,
                         SmallVectorImpl<OpFoldResult> &) final {
    return failure();
  }
  void getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) final {}
  void populateDefaultAttrs(const OperationName &, NamedAttrList &) final {}
  void populateDefaultProperties(OperationName, OpaqueProperties) final {}

  std::optional<Attribute> getInherentAttr(Operation *op,
                                           StringRef attrName) final {
    if (DictionaryAttr dictionary = getDictionary(op))
      if (Attribute value = dictionary.get(attrName))
        return value;
    if (spec.findAttr(attrName))
      return Attribute();
    return std::nullopt;
  }
  void setInherentAttr(Operation *op, StringAttr attrName,
                       Attribute value) final {
    NamedAttrList attrs;
    populateInherentAttrs(op, attrs);
    if (value)
      attrs.set(attrName, value);
    else
      attrs.erase(attrName);
    getDictionary(op) = attrs.empty() ? DictionaryAttr()
                                      : attrs.getDictionary(op->getContext());
  }
  void populateInherentAttrs(Operation *op, NamedAttrList &attrs) final {
    if (DictionaryAttr dictionary = getDictionary(op))
      attrs.append(dictionary.getValue());
  }
  // The dictionary can hold any attribute, so checks are left to the verifier.
  LogicalResult verifyInherentAttrs(OperationName, NamedAttrList &,
                                    function_ref<InFlightDiagnostic()>) final {
    return success();
  }

  int getOpPropertyByteSize() final { return sizeof(DictionaryAttr); }
  void initProperties(OperationName, OpaqueProperties storage,
                      OpaqueProperties init) final {
    new (storage.as<DictionaryAttr *>())
        DictionaryAttr(init ? getDictionary(init) : DictionaryAttr());
  }
  void deleteProperties(OpaqueProperties) final {}
  LogicalResult
  setPropertiesFromAttr(OperationName, OpaqueProperties storage, Attribute attr,
                        function_ref<InFlightDiagnostic()> emitError) final {
    auto dictionary = dyn_cast_or_null<DictionaryAttr>(attr);
    if (attr && !dictionary)
      return emitError() << "expected a dictionary of properties";
    getDictionary(storage) =
        dictionary && !dictionary.empty() ? dictionary : DictionaryAttr();
    return success();
  }
  Attribute getPropertiesAsAttr(Operation *op) final {
    return getDictionary(op);
  }
  void copyProperties(OpaqueProperties to, OpaqueProperties from) final {
    getDictionary(to) = getDictionary(from);
  }
  bool compareProperties(OpaqueProperties lhs, OpaqueProperties rhs) final {
    return getDictionary(lhs) == getDictionary(rhs);
  }
  llvm::hash_code hashProperties(OpaqueProperties properties) final {
    return hash_value(getDictionary(properties));
  }

private:
  OpSpec spec;
  Syntax syntax;
};

} // namespace

void mlir::ebb::hlo::registerOp(Dialect &dialect, OpSpec spec, TypeID typeID) {
  SmallVector<StringRef> attrNames;
  for (const AttrSpec &attr : spec.attrs)
    attrNames.push_back(attr.name);
  RegisteredOperationName::insert(
      std::make_unique<OpModel>(dialect, std::move(spec), typeID), attrNames);
}

const OpSpec *mlir::ebb::hlo::getSpec(OperationName name) {
  if (!name.hasTrait(TypeID::get<FromTable>()))
    return nullptr;
  auto *impl = static_cast<OperationName::Impl *>(name.getAsOpaquePointer());
  return &static_cast<OpModel *>(impl)->getSpec();
}
