//===- Reshard.cpp - From one sharding to another -------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Partition/Reshard.h"

#include "Model/Sharding.h"
#include "Model/StableHLORows.h"
#include "mlir/AsmParser/AsmParser.h"

using namespace mlir;
using namespace mlir::ebb;

static size_t countCommon(ArrayRef<Axis> lhs, ArrayRef<Axis> rhs) {
  return llvm::mismatch(lhs, rhs).first - lhs.begin();
}

std::optional<Reshard::Step> Reshard::findStep(const Sharding &from,
                                               const Sharding &to,
                                               const Axes &unreduced) {
  auto dims = llvm::seq(static_cast<int>(from.size()));
  auto getSurplus = [&](int dim) {
    return ArrayRef(from[dim]).drop_front(countCommon(from[dim], to[dim]));
  };
  // A dimension can take axes only once it has lost its wrong ones.
  auto getMissing = [&](int dim) {
    return getSurplus(dim).empty()
               ? ArrayRef(to[dim]).drop_front(from[dim].size())
               : ArrayRef<Axis>();
  };
  auto isUnreduced = [&](Axis axis) {
    return llvm::is_contained(unreduced, axis);
  };
  auto isFree = [&](Axis axis) {
    return !isUnreduced(axis) && llvm::none_of(from, [&](const Axes &axes) {
      return llvm::is_contained(axes, axis);
    });
  };

  // What shrinks the shard comes first, and what grows it last.
  for (int dim : dims)
    if (Axes axes(getMissing(dim).take_while(isFree)); !axes.empty())
      return Step{Kind::Slice, axes, kNone, dim};
  for (int dim : dims)
    if (Axes axes(getMissing(dim).take_while(isUnreduced)); !axes.empty())
      return Step{Kind::ReduceScatter, axes, kNone, dim};
  if (!unreduced.empty())
    return Step{Kind::AllReduce, unreduced};
  for (int source : dims)
    for (int target : dims)
      for (ArrayRef<Axis> axes = getSurplus(source); !axes.empty();
           axes = axes.drop_front())
        if (countCommon(axes, getMissing(target)) == axes.size())
          return Step{Kind::AllToAll, Axes(axes), source, target};
  for (int dim : dims)
    if (!getSurplus(dim).empty())
      return Step{Kind::AllGather, Axes(getSurplus(dim)), dim};
  return std::nullopt;
}

Reshard::Reshard(Sharding from, const Sharding &to, Axes unreduced) {
  while (std::optional<Step> step = findStep(from, to, unreduced)) {
    auto before = static_cast<double>(countShards(from));
    if (step->source != kNone)
      from[step->source].pop_back_n(step->axes.size());
    if (step->target != kNone)
      from[step->target].append(step->axes);
    llvm::erase_if(unreduced, [&](Axis axis) {
      return llvm::is_contained(step->axes, axis);
    });

    double larger =
        1 / std::min(before, static_cast<double>(countShards(from)));
    double sent =
        larger - larger / static_cast<double>(countShards(step->axes));
    if (step->kind != Kind::Slice)
      traffic += step->kind == Kind::AllReduce ? 2 * sent : sent;
    steps.push_back(std::move(*step));
  }
}

std::optional<size_t> Reshard::countGathers() const {
  auto gathers = [](const Step &step) { return step.kind == Kind::AllGather; };
  return llvm::all_of(steps, gathers) ? std::optional(steps.size())
                                      : std::nullopt;
}

std::optional<size_t> Reshard::countReductions() const {
  auto reduces = [](const Step &step) {
    return step.kind == Kind::AllReduce || step.kind == Kind::ReduceScatter;
  };
  return llvm::all_of(steps, reduces) ? std::optional(steps.size())
                                      : std::nullopt;
}

Chunk ebb::buildOwnChunk(OpBuilder &builder, Location loc,
                         ArrayRef<Axis> axes) {
  const LoopModel &indices = getStableHLOLoopModel();
  auto type = RankedTensorType::get({}, builder.getI32Type());
  auto apply = [&](StringRef name, Value value, int64_t number) {
    return buildStableHLOOp(
        builder, loc, name,
        {value, indices.buildIndex(builder, loc, number, 0, {}, {})}, type);
  };
  Value device = buildStableHLOOp(
      builder, loc, "convert",
      buildStableHLOOp(builder, loc, "partition_id", {},
                       type.clone(builder.getIntegerType(32, false))),
      type);

  Value index;
  for (ArrayRef<Axis> rest = axes; !rest.empty();) {
    // Neighboring digits are read together.
    Axis axis = rest.consume_front();
    while (!rest.empty() &&
           rest.front().stride * rest.front().size == axis.stride) {
      Axis next = rest.consume_front();
      axis = {next.stride, axis.size * next.size};
    }
    Value digit =
        apply("remainder", apply("divide", device, axis.stride), axis.size);
    index = indices.buildIndex(builder, loc, 0, axis.size, index, digit);
  }
  return {countShards(axes), /*size=*/1, /*first=*/0, index};
}

static void addCombiner(OperationState &state, StringRef combiner,
                        Type element) {
  Location loc = state.location;
  auto scalar = RankedTensorType::get({}, element);
  OpBuilder builder(state.getContext());
  Block *body =
      builder.createBlock(state.addRegion(), {}, {scalar, scalar}, {loc, loc});
  Value result =
      buildStableHLOOp(builder, loc, combiner, body->getArguments(), scalar);
  builder.create(OperationState(loc, "stablehlo.return", result, {}));
}

Value Reshard::writeCollective(OpBuilder &builder, Location loc,
                               const Mesh &mesh, const Step &step, Value shard,
                               StringRef combiner) {
  static constexpr StringLiteral names[] = {
      "", "stablehlo.reduce_scatter", "stablehlo.all_reduce",
      "stablehlo.all_to_all", "stablehlo.all_gather"};
  auto type = cast<RankedTensorType>(shard.getType());
  int64_t count = countShards(step.axes);
  SmallVector<int64_t> shape(type.getShape());
  if (step.source != kNone)
    shape[step.source] *= count;
  if (step.target != kNone)
    shape[step.target] /= count;

  OperationState state(loc, names[llvm::to_underlying(step.kind)], shard,
                       type.clone(shape));
  auto addNumber = [&](StringRef name, int64_t number) {
    state.addAttribute(name, builder.getI64IntegerAttr(number));
  };
  // With a channel, the groups are of partitions and not of replicas.
  state.addAttribute(
      "channel_handle",
      parseAttribute("#stablehlo.channel_handle<handle = 1, type = 1>",
                     builder.getContext()));
  state.addAttribute("replica_groups", mesh.getGroups(step.axes));
  state.addAttribute(kReshardAttrName, builder.getUnitAttr());
  if (step.kind == Kind::AllToAll) {
    addNumber("concat_dimension", step.source);
    addNumber("split_dimension", step.target);
    addNumber("split_count", count);
  } else {
    state.addAttribute("use_global_device_ids", builder.getUnitAttr());
    if (step.kind == Kind::AllGather)
      addNumber("all_gather_dim", step.source);
    else
      addCombiner(state, combiner, type.getElementType());
    if (step.kind == Kind::ReduceScatter)
      addNumber("scatter_dimension", step.target);
  }
  return builder.create(state)->getResult(0);
}

Value Reshard::write(OpBuilder &builder, Location loc, const Mesh &mesh,
                     Value shard, StringRef combiner) const {
  for (const Step &step : steps)
    shard = step.kind == Kind::Slice
                ? getStableHLOChunkModel().buildSlice(
                      builder, loc, shard, step.target,
                      buildOwnChunk(builder, loc, step.axes))
                : writeCollective(builder, loc, mesh, step, shard, combiner);
  return shard;
}
