//===- Sharding.cpp - Collectives and Shardy's regions --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/Sharding.h"

#include "Model/Sizes.h"
#include "Support/AttributeText.h"
#include "ebb/Dialect/Ebb.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::ebb;

bool ebb::isSharded(Operation *module) {
  auto partitions = module->getAttrOfType<IntegerAttr>("mhlo.num_partitions");
  return partitions && partitions.getValue().sgt(1);
}

bool ebb::isPartitioned(Operation *module) {
  return module->hasAttr(EbbDialect::kPartitionedAttrName);
}

std::string ebb::getShardedNote(Operation *module) {
  if (!isSharded(module) || isPartitioned(module))
    return {};
  if (auto reason = module->getAttrOfType<StringAttr>(kNotPartitionedAttrName))
    return ("an estimate from global shapes, since " + reason.strref()).str();
  return "an estimate from global shapes; for one device's figures, run "
         "Shardy's sdy-propagation-pipeline first, as ebb.report does";
}

bool ebb::isCollective(Operation *op) {
  static constexpr StringLiteral names[] = {
      "all_gather",           "all_reduce",         "all_to_all",
      "collective_broadcast", "collective_permute", "collective_reduce",
      "reduce_scatter"};
  StringRef name = op->getName().getStringRef();
  return name.consume_front("stablehlo.") && llvm::is_contained(names, name);
}

SmallVector<int64_t> ebb::getFirstGroup(Operation *op) {
  auto groups = op->getAttrOfType<DenseIntElementsAttr>("replica_groups");
  auto listed =
      groups ? groups
             : op->getAttrOfType<DenseIntElementsAttr>("source_target_pairs");
  if (!listed || listed.empty() || listed.getType().getRank() != 2 ||
      listed.isSplat())
    return {};
  auto first = listed.value_begin<APInt>();
  return llvm::map_to_vector(
      llvm::make_range(first, first + (groups ? groups.getType().getDimSize(1)
                                              : listed.size())),
      [](const APInt &device) { return device.getSExtValue(); });
}

double ebb::getCollectiveBytes(Operation *op) {
  double bytes = 0;
  for (auto [operand, result] :
       llvm::zip(op->getOperandTypes(), op->getResultTypes()))
    bytes += static_cast<double>(
        std::max(getPackedByteSize(operand), getPackedByteSize(result)));
  // A device keeps its own part.
  if (size_t size = getFirstGroup(op).size();
      size > 0 && op->hasAttr("replica_groups"))
    bytes -= bytes / static_cast<double>(size);
  // An all-reduce scatters the sums, and then gathers them.
  return op->getName().stripDialect() == "all_reduce" ? 2 * bytes : bytes;
}

SmallVector<StringAttr> ebb::getShardings(Attribute attribute) {
  std::string printed = printAttribute(attribute);
  StringRef text = printed;
  if (!text.consume_front("#sdy.sharding"))
    return {};
  if (text.starts_with("<"))
    return {StringAttr::get(attribute.getContext(), text)};
  return llvm::map_to_vector(splitList(text, "["), [&](StringRef item) {
    return StringAttr::get(attribute.getContext(), item);
  });
}

Attribute ebb::joinShardings(MLIRContext *context,
                             ArrayRef<StringAttr> shardings) {
  SmallVector<StringRef> items(shardings.begin(), shardings.end());
  return parseAttribute(
      "#sdy.sharding_per_value<[" + llvm::join(items, ", ") + "]>", context);
}

Attribute ebb::getConstraint(Value value) {
  Operation *op = value.getDefiningOp();
  return op && op->getName().getStringRef() == "sdy.sharding_constraint"
             ? op->getAttr("sharding")
             : Attribute();
}

bool ebb::isShardedAlongRows(Attribute sharding) {
  std::string text = printAttribute(sharding);
  return !StringRef(text).split(", [").second.starts_with("{}");
}

Value ebb::skipConstraints(Value value) {
  while (getConstraint(value))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

bool ebb::isUnreduced(Attribute attribute) {
  return StringRef(printAttribute(attribute)).contains("unreduced=");
}

/// Returns the text of the mesh that a sharding within `op` calls `mesh`.
static std::string resolveMesh(Operation *op, StringRef mesh) {
  if (!mesh.starts_with("@"))
    return mesh.str();
  for (Operation &any : op->getParentOfType<ModuleOp>().getOps())
    if (auto name = any.getAttrOfType<StringAttr>("sym_name");
        name && printAttribute(FlatSymbolRefAttr::get(name)) == mesh)
      return printAttribute(any.getAttr("mesh"));
  return {};
}

namespace {
enum ManualAxesField { Mesh, Axes, NumShards, HasOtherAxes };
} // namespace

ManualAxes ManualAxes::get(Operation *region) {
  SmallVector<StringAttr> shardings =
      getShardings(region->getAttr("out_shardings"));
  llvm::append_range(shardings, getShardings(region->getAttr("in_shardings")));
  std::string axesText = printAttribute(region->getAttr("manual_axes"));
  SmallVector<StringRef> axes = splitList(axesText, "{");
  SmallVector<StringRef> parts =
      splitList(shardings.empty() ? "" : shardings.front().getValue(), "<");
  if (axes.empty() || parts.empty())
    return {};

  std::string mesh = resolveMesh(region, parts.front());
  SmallVector<StringRef> meshAxes = splitList(mesh, "[");
  int64_t numShards = 1;
  size_t numFound = 0;
  for (StringRef axis : meshAxes) {
    auto [name, sizeText] = axis.rsplit('=');
    if (!llvm::is_contained(axes, name.trim()))
      continue;
    int32_t size = 0;
    if (sizeText.trim().getAsInteger(10, size) || size < 1 ||
        numShards * size > INT32_MAX)
      return {};
    numShards *= size;
    ++numFound;
  }
  if (numFound != axes.size())
    return {};
  Builder builder(region->getContext());
  return builder.getArrayAttr(
      {builder.getStringAttr(parts.front()),
       builder.getStringAttr(llvm::join(axes, ", ")),
       builder.getI64IntegerAttr(numShards),
       builder.getBoolAttr(meshAxes.size() > axes.size())});
}

ManualAxes ManualAxes::getAll(Builder &builder, StringRef mesh,
                              ArrayRef<StringRef> names, int64_t numDevices) {
  return builder.getArrayAttr({builder.getStringAttr(mesh),
                               builder.getStringAttr(llvm::join(names, ", ")),
                               builder.getI64IntegerAttr(numDevices),
                               builder.getBoolAttr(false)});
}

bool ManualAxes::isPartial() const {
  return cast<BoolAttr>(fields[HasOtherAxes]).getValue();
}

StringAttr ManualAxes::getSharding(int64_t rank, StringRef firstAxes) const {
  // XLA stays free to shard along the axes that are not manual.
  bool isOpen = isPartial();
  SmallVector<std::string> dimensions(rank, isOpen ? "{?}" : "{}");
  if (!firstAxes.empty())
    dimensions.front() = ("{" + firstAxes + (isOpen ? ", ?}" : "}")).str();
  return StringAttr::get(fields.getContext(),
                         "<" + cast<StringAttr>(fields[Mesh]).getValue() +
                             ", [" + llvm::join(dimensions, ", ") + "]>");
}

StringAttr ManualAxes::getReplicated(int64_t rank) const {
  return getSharding(rank, "");
}

StringAttr ManualAxes::getStacked(int64_t rank) const {
  return getSharding(std::max<int64_t>(rank, 1),
                     cast<StringAttr>(fields[Axes]));
}

RankedTensorType ManualAxes::getStackedType(RankedTensorType shard) const {
  SmallVector<int64_t> shape(shard.getShape());
  if (shape.empty())
    shape.push_back(1);
  shape.front() *= cast<IntegerAttr>(fields[NumShards]).getInt();
  return shard.clone(shape);
}

Operation *ManualAxes::buildRegion(OpBuilder &builder, Location loc,
                                   ValueRange operands,
                                   ArrayRef<StringAttr> inShardings,
                                   TypeRange results,
                                   ArrayRef<StringAttr> outShardings) const {
  OperationState state(loc, "sdy.manual_computation");
  MLIRContext *context = builder.getContext();
  state.addAttribute("in_shardings", joinShardings(context, inShardings));
  state.addAttribute("out_shardings", joinShardings(context, outShardings));
  state.addAttribute("manual_axes",
                     parseAttribute("#sdy<manual_axes{" +
                                        cast<StringAttr>(fields[Axes]).str() +
                                        "}>",
                                    context));
  state.addOperands(operands);
  state.addTypes(results);
  state.addRegion();
  return builder.create(state);
}
