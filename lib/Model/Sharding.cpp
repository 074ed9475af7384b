//===- Sharding.cpp - Collectives and Shardy's regions --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/Sharding.h"

#include "Model/Sizes.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::ebb;

bool ebb::isSharded(Operation *module) {
  auto partitions = module->getAttrOfType<IntegerAttr>("mhlo.num_partitions");
  return partitions && partitions.getValue().sgt(1);
}

bool ebb::isCollective(Operation *op) {
  static constexpr StringLiteral names[] = {
      "all_gather",           "all_reduce",         "all_to_all",
      "collective_broadcast", "collective_permute", "collective_reduce",
      "reduce_scatter"};
  StringRef name = op->getName().getStringRef();
  return name.consume_front("stablehlo.") && llvm::is_contained(names, name);
}

double ebb::getCollectiveSeconds(Operation *op) {
  // Nominal figures for the NVLink of an H100; they are not measured.
  constexpr double kBytesPerSecond = 450e9, kLatency = 10e-6;
  if (!isCollective(op))
    return 0;
  double bytes = 0;
  for (auto [operand, result] :
       llvm::zip(op->getOperandTypes(), op->getResultTypes()))
    bytes += static_cast<double>(std::max(getByteSize(operand, Target::XLA),
                                          getByteSize(result, Target::XLA)));
  // It scatters the sums, and then gathers them.
  if (op->getName().stripDialect() == "all_reduce")
    bytes *= 2;
  return kLatency + bytes / kBytesPerSecond;
}

static std::string print(Attribute attribute) {
  std::string text;
  if (attribute)
    llvm::raw_string_ostream(text) << attribute;
  return text;
}

/// Returns the items of the first list in `text` that starts with `opening`.
static SmallVector<StringRef> splitList(StringRef text, char opening) {
  text = text.split(opening).second;
  SmallVector<StringRef> items;
  size_t start = 0;
  int depth = 0;
  bool quoted = false;
  for (auto [position, character] : llvm::enumerate(text)) {
    // MLIR escapes a quote within a string as \22.
    quoted ^= character == '"';
    if (quoted)
      continue;
    depth += StringRef("<[{(").contains(character);
    depth -= StringRef(">]})").contains(character);
    if (depth >= 0 && (depth > 0 || character != ','))
      continue;
    if (StringRef item = text.slice(start, position).trim(); !item.empty())
      items.push_back(item);
    if (depth < 0)
      return items;
    start = position + 1;
  }
  return {};
}

SmallVector<StringAttr> ebb::getShardings(Attribute attribute) {
  std::string printed = print(attribute);
  StringRef text = printed;
  if (!text.consume_front("#sdy.sharding"))
    return {};
  if (text.starts_with("<"))
    return {StringAttr::get(attribute.getContext(), text)};
  return llvm::map_to_vector(splitList(text, '['), [&](StringRef item) {
    return StringAttr::get(attribute.getContext(), item);
  });
}

Value ebb::skipConstraints(Value value) {
  for (Operation *op = value.getDefiningOp();
       op && op->getName().getStringRef() == "sdy.sharding_constraint";
       op = value.getDefiningOp())
    value = op->getOperand(0);
  return value;
}

bool ebb::isUnreduced(Attribute attribute) {
  return StringRef(print(attribute)).contains("unreduced=");
}

/// Returns the text of the mesh that a sharding within `op` calls `mesh`.
static std::string resolveMesh(Operation *op, StringRef mesh) {
  if (!mesh.starts_with("@"))
    return mesh.str();
  for (Operation &any : op->getParentOfType<ModuleOp>().getOps())
    if (auto name = any.getAttrOfType<StringAttr>("sym_name");
        name && print(FlatSymbolRefAttr::get(name)) == mesh)
      return print(any.getAttr("mesh"));
  return {};
}

namespace {
enum ManualAxesField { Mesh, Axes, NumShards, HasOtherAxes };
} // namespace

ManualAxes ManualAxes::get(Operation *region) {
  SmallVector<StringAttr> shardings =
      getShardings(region->getAttr("out_shardings"));
  llvm::append_range(shardings, getShardings(region->getAttr("in_shardings")));
  std::string axesText = print(region->getAttr("manual_axes"));
  SmallVector<StringRef> axes = splitList(axesText, '{');
  SmallVector<StringRef> parts =
      splitList(shardings.empty() ? "" : shardings.front().getValue(), '<');
  if (axes.empty() || parts.empty())
    return {};

  std::string mesh = resolveMesh(region, parts.front());
  SmallVector<StringRef> meshAxes = splitList(mesh, '[');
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
  auto add = [&](StringRef name, const Twine &text) {
    state.addAttribute(name, parseAttribute(text.str(), builder.getContext()));
  };
  auto addShardings = [&](StringRef name, ArrayRef<StringAttr> shardings) {
    SmallVector<StringRef> items(shardings.begin(), shardings.end());
    add(name, "#sdy.sharding_per_value<[" + llvm::join(items, ", ") + "]>");
  };
  addShardings("in_shardings", inShardings);
  addShardings("out_shardings", outShardings);
  add("manual_axes",
      "#sdy<manual_axes{" + cast<StringAttr>(fields[Axes]).getValue() + "}>");
  state.addOperands(operands);
  state.addTypes(results);
  state.addRegion();
  return builder.create(state);
}
