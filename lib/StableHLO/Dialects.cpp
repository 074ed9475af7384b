//===- Dialects.cpp - The dialects that JAX emits -------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/StableHLO/Dialects.h"

#include "StableHLO/Attributes.h"
#include "StableHLO/OpTable.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Transforms/InliningUtils.h"

using namespace mlir;
using namespace mlir::ebb::hlo;

namespace {

/// No op cares which function it is in, or what its regions call.
struct InlinerInterface : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const final {
    return true;
  }
};

/// A dialect whose ops come from a table, and whose attributes are text.
class TableDialect : public Dialect {
public:
  TableDialect(StringRef name, MLIRContext *context, TypeID id,
               void (*addOps)(OpTable &))
      : Dialect(name, context, id) {
    OpTable table{name, {}};
    addOps(table);
    for (OpSpec &spec : table.specs)
      registerOp(*this, std::move(spec), opIDs.allocate());
    addInterfaces<InlinerInterface>();
  }

  Attribute parseAttribute(DialectAsmParser &parser, Type) const final {
    return parseDialectAttr(parser, getNamespace());
  }

private:
  TypeIDAllocator opIDs;
};

struct StableHLODialect : TableDialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(StableHLODialect)
  static StringRef getDialectNamespace() { return "stablehlo"; }
  explicit StableHLODialect(MLIRContext *context)
      : TableDialect(getDialectNamespace(), context, resolveTypeID(),
                     addStableHLOOps) {}

  Type parseType(DialectAsmParser &parser) const final {
    return parseStableHLOType(parser);
  }
};

struct CHLODialect : TableDialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CHLODialect)
  static StringRef getDialectNamespace() { return "chlo"; }
  explicit CHLODialect(MLIRContext *context)
      : TableDialect(getDialectNamespace(), context, resolveTypeID(),
                     addCHLOOps) {}
};

struct MHLODialect : TableDialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(MHLODialect)
  static StringRef getDialectNamespace() { return "mhlo"; }
  explicit MHLODialect(MLIRContext *context)
      : TableDialect(getDialectNamespace(), context, resolveTypeID(),
                     addMHLOOps) {}
};

struct ShardyDialect : TableDialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ShardyDialect)
  static StringRef getDialectNamespace() { return "sdy"; }
  explicit ShardyDialect(MLIRContext *context)
      : TableDialect(getDialectNamespace(), context, resolveTypeID(),
                     addShardyOps) {}
};

} // namespace

void mlir::ebb::registerStableHLODialects(DialectRegistry &registry) {
  registry.insert<StableHLODialect, CHLODialect, MHLODialect, ShardyDialect>();
}
