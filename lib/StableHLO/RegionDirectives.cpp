//===- RegionDirectives.cpp - The syntax of ops with regions --------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StableHLO/Attributes.h"
#include "StableHLO/Syntax.h"
#include "StableHLO/Verifiers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::ebb;
using namespace mlir::ebb::hlo;
using Delimiter = AsmParser::Delimiter;
using Argument = OpAsmParser::Argument;

/// The short forms of `while` and `reduce` omit some locations, which matters
/// only if locations are printed. A printer hides its flags, so this goes by
/// the default ones, which `--mlir-print-debuginfo` sets.
static bool printsLocations() {
  return OpPrintingFlags().shouldPrintDebugInfo();
}

// @regions: ` ({...}, {...})`, if there are any.

static ParseResult parseRegions(OpReader &reader) {
  return reader.parser.parseCommaSeparatedList(Delimiter::OptionalParen, [&] {
    return reader.parser.parseRegion(*reader.state.addRegion());
  });
}

static void printRegions(const OpWriter &writer) {
  if (writer.op->getNumRegions() == 0)
    return;
  writer.printer << " (";
  llvm::interleaveComma(
      writer.op->getRegions(), writer.printer,
      [&](Region &region) { writer.printer.printRegion(region); });
  writer.printer << ')';
}

// @body: `(%a: A, %b: B) {...}`.

static ParseResult parseBody(OpReader &reader) {
  SmallVector<Argument> arguments;
  return failure(reader.parser.parseArgumentList(arguments, Delimiter::Paren,
                                                 /*allowType=*/true) ||
                 reader.parser.parseRegion(*reader.state.addRegion(), arguments,
                                           /*enableNameShadowing=*/true));
}

static void printArguments(OpAsmPrinter &printer,
                           ArrayRef<BlockArgument> arguments) {
  printer << '(';
  llvm::interleaveComma(arguments, printer, [&](BlockArgument argument) {
    printer.printRegionArgument(argument);
  });
  printer << ") ";
}

static void printBody(const OpWriter &writer) {
  Region &body = writer.op->getRegion(0);
  printArguments(writer.printer, body.getArguments());
  writer.printer.printRegion(body, /*printEntryBlockArgs=*/false);
}

// @while: `(%i = %start) : A cond {...} do {...}`.

static ParseResult parseWhile(OpReader &reader) {
  OpAsmParser &parser = reader.parser;
  SmallVector<Argument> arguments;
  SmallVector<Type> types;
  if (parser.parseAssignmentList(arguments, reader.operands) ||
      (!arguments.empty() && parser.parseColonTypeList(types)) ||
      reader.setTypes(types, types))
    return failure();
  for (auto [argument, type] : llvm::zip_equal(arguments, types)) {
    argument.type = type;
    argument.sourceLoc = parser.getBuilder().getUnknownLoc();
  }
  return failure(
      parser.parseOptionalAttrDictWithKeyword(reader.state.attributes) ||
      parser.parseKeyword("cond") ||
      parser.parseRegion(*reader.state.addRegion(), arguments) ||
      parser.parseKeyword("do") ||
      parser.parseRegion(*reader.state.addRegion(), arguments));
}

static void printWhile(const OpWriter &writer) {
  OpAsmPrinter &printer = writer.printer;
  Operation *op = writer.op;
  // Sibling regions get the same names, so the body's also serve the condition.
  printer << '(';
  llvm::interleaveComma(op->getOpOperands(), printer, [&](OpOperand &start) {
    printer << op->getRegion(1).getArgument(start.getOperandNumber()) << " = "
            << start.get();
  });
  printer << ')';
  if (op->getNumOperands() > 0)
    printer << " : " << op->getOperandTypes();
  printer.printOptionalAttrDictWithKeyword(op->getAttrs());
  printer.printNewline();
  printer << "cond ";
  printer.printRegion(op->getRegion(0), /*printEntryBlockArgs=*/false);
  printer << " do ";
  printer.printRegion(op->getRegion(1), /*printEntryBlockArgs=*/false);
}

/// The form gives each carried value one type and no location.
static bool canPrintWhile(Operation *op) {
  bool locationsMatter = printsLocations();
  for (Region &region : op->getRegions())
    for (auto [argument, start] :
         llvm::zip(region.getArguments(), op->getOperands()))
      if (argument.getType() != start.getType() ||
          (locationsMatter && !isa<UnknownLoc>(argument.getLoc())))
        return false;
  return llvm::equal(op->getOperandTypes(), op->getResultTypes());
}

// @reduce: `(%x init: %zero) applies stablehlo.add across dimensions = [0] :
// T`, or without `applies` and followed by `reducer(%a: A, %b: A) {...}`.

static Type getScalarType(Value input) {
  return RankedTensorType::get({}, getElementTypeOrSelf(input));
}

/// Builds the body that `applies name` stands for.
static void buildReducer(OperationState &state, OperationName name) {
  Type type = getScalarType(state.operands.front());
  OpBuilder builder(state.getContext());
  Block *block = builder.createBlock(state.addRegion(), {}, {type, type},
                                     {state.location, state.location});
  Operation *combiner = builder.create(state.location, name.getIdentifier(),
                                       block->getArguments(), type);
  builder.create(state.location, builder.getStringAttr("stablehlo.return"),
                 combiner->getResults());
}

static ParseResult parseReducer(OpReader &reader) {
  OpAsmParser &parser = reader.parser;
  if (parser.parseKeyword("reducer"))
    return failure();
  // The text pairs up the arguments, but the block has all the first ones
  // first.
  SmallVector<Argument> firsts, seconds;
  while (succeeded(parser.parseOptionalLParen()))
    if (parser.parseArgument(firsts.emplace_back(), /*allowType=*/true) ||
        parser.parseComma() ||
        parser.parseArgument(seconds.emplace_back(), /*allowType=*/true) ||
        parser.parseRParen())
      return failure();
  firsts.append(seconds);
  return parser.parseRegion(*reader.state.addRegion(), firsts);
}

static ParseResult parseReduce(OpReader &reader) {
  OpAsmParser &parser = reader.parser;
  OperationState &state = reader.state;
  SmallVector<OpAsmParser::UnresolvedOperand> inits;
  auto parseInput = [&]() -> ParseResult {
    return failure(parser.parseLParen() ||
                   parser.parseOperand(reader.operands.emplace_back()) ||
                   parser.parseKeyword("init") || parser.parseColon() ||
                   parser.parseOperand(inits.emplace_back()) ||
                   parser.parseRParen());
  };
  if (parser.parseCommaSeparatedList(parseInput))
    return failure();
  reader.operands.append(inits);

  std::optional<RegisteredOperationName> applied;
  if (succeeded(parser.parseOptionalKeyword("applies"))) {
    SMLoc loc = parser.getCurrentLocation();
    StringRef name;
    if (parser.parseKeyword(&name))
      return failure();
    applied = RegisteredOperationName::lookup(name, parser.getContext());
    const OpSpec *spec = applied ? getSpec(*applied) : nullptr;
    if (!spec || spec->operands.max != 2)
      return parser.emitError(loc, "cannot apply '")
             << name << "', which is not a binary op of StableHLO";
  }

  Dims dims;
  if (parser.parseKeyword("across") || parser.parseKeyword("dimensions") ||
      parser.parseEqual() || parseDims(parser, dims) ||
      parser.parseOptionalAttrDict(state.attributes) || parser.parseColon() ||
      parseFunctionalType(reader))
    return failure();
  state.addAttribute("dimensions",
                     parser.getBuilder().getDenseI64ArrayAttr(dims));
  if (!applied)
    return parseReducer(reader);

  // The body shares the op's location, so that is needed ahead of time.
  std::optional<Location> location;
  if (parser.parseOptionalLocationSpecifier(location))
    return failure();
  state.location = location.value_or(state.location);
  if (!isa<TensorType>(state.operands.front().getType()))
    return parser.emitError(parser.getNameLoc(), "expected a tensor to reduce");
  buildReducer(state, *applied);
  return success();
}

/// Returns the op that the body applies, if `buildReducer` would rebuild it.
static Operation *getAppliedOp(Operation *reduce) {
  Block &body = reduce->getRegion(0).front();
  Operation *combiner = &body.front(), *terminator = &body.back();
  const OpSpec *spec = getSpec(combiner->getName());
  if (combiner->getNextNode() != terminator || !spec ||
      !spec->has(Commutative) ||
      !llvm::equal(combiner->getOperands(), body.getArguments()) ||
      !llvm::equal(terminator->getOperands(), combiner->getResults()) ||
      !combiner->getAttrs().empty() || !terminator->getAttrs().empty())
    return nullptr;

  bool locationsMatter = printsLocations();
  auto isImplied = [&](Location loc) {
    return !locationsMatter || loc == reduce->getLoc();
  };
  Type type = getScalarType(reduce->getOperand(0));
  for (Value value : {combiner->getOperand(0), combiner->getOperand(1),
                      Value(combiner->getResult(0))})
    if (value.getType() != type || !isImplied(value.getLoc()))
      return nullptr;
  return isImplied(terminator->getLoc()) ? combiner : nullptr;
}

static void printReduce(const OpWriter &writer) {
  OpAsmPrinter &printer = writer.printer;
  Operation *op = writer.op;
  unsigned count = op->getNumResults();
  llvm::interleaveComma(llvm::seq(count), printer, [&](unsigned i) {
    printer << '(' << op->getOperand(i)
            << " init: " << op->getOperand(count + i) << ')';
  });
  Operation *applied = getAppliedOp(op);
  if (applied)
    printer << " applies " << applied->getName().getStringRef();
  printer << " across dimensions = " << formatDims(getDims(op, "dimensions"));
  printer.printOptionalAttrDict(op->getAttrs(), writer.elided);
  printer << " : ";
  printer.printFunctionalType(op);
  if (applied)
    return;

  Region &body = op->getRegion(0);
  printer.printNewline();
  printer << " reducer";
  for (unsigned i = 0; i < count; ++i)
    printArguments(printer, {body.getArgument(i), body.getArgument(count + i)});
  printer << ' ';
  printer.printRegion(body, /*printEntryBlockArgs=*/false);
}

// @scan: `(%x) inits (%carry) dimension=0 attributes {...} {...} : T`.

static ParseResult parseScan(OpReader &reader) {
  OpAsmParser &parser = reader.parser;
  OperationState &state = reader.state;
  SmallVector<OpAsmParser::UnresolvedOperand> inits;
  int64_t dimension = 0;
  if (parser.parseOperandList(reader.operands, Delimiter::Paren) ||
      parser.parseKeyword("inits") ||
      parser.parseOperandList(inits, Delimiter::Paren) ||
      parser.parseKeyword("dimension") || parser.parseEqual() ||
      parser.parseInteger(dimension) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
      parser.parseRegion(*state.addRegion()) || parser.parseColon())
    return failure();
  reader.operands.append(inits);
  if (parseFunctionalType(reader))
    return failure();

  Builder &builder = parser.getBuilder();
  auto getSegments = [&](size_t total) {
    auto carries = static_cast<int32_t>(inits.size());
    return builder.getDenseI32ArrayAttr(
        {static_cast<int32_t>(total) - carries, carries});
  };
  state.addAttribute("dimension", builder.getI64IntegerAttr(dimension));
  state.addAttribute("operandSegmentSizes", getSegments(state.operands.size()));
  state.addAttribute("resultSegmentSizes", getSegments(state.types.size()));
  return success();
}

static void printScan(const OpWriter &writer) {
  OpAsmPrinter &printer = writer.printer;
  Operation *op = writer.op;
  unsigned inputs = getNumScanInputs(op);
  printer << '(' << op->getOperands().take_front(inputs) << ") inits ("
          << op->getOperands().drop_front(inputs)
          << ") dimension=" << getInt(op, "dimension") << ' ';
  printer.printOptionalAttrDictWithKeyword(op->getAttrs(), writer.elided);
  printer << ' ';
  printer.printRegion(op->getRegion(0));
  printer << " : ";
  printer.printFunctionalType(op);
}

ArrayRef<Directive> hlo::getRegionDirectives() {
  static constexpr Directive kDirectives[] = {
      {"body", parseBody, printBody},
      {"reduce", parseReduce, printReduce, "dimensions"},
      {"regions", parseRegions, printRegions},
      {"scan", parseScan, printScan,
       "dimension operandSegmentSizes resultSegmentSizes"},
      {"while", parseWhile, printWhile, "", canPrintWhile}};
  return kDirectives;
}
