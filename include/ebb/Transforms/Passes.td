//===- Passes.td - ebb's passes ----------------------------*- tablegen -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TRANSFORMS_PASSES_TD
#define EBB_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar entryOption = Option<"entry", "entry", "std::string", [{""}],
    "The entry function (default: main, or the only public one)">;

defvar targetOption = Option<"target", "target", "std::string", [{""}],
    "Who runs the module: xla (default for StableHLO) or ebb">;

defvar cardOption = Option<"card", "card", "std::string", [{"h100"}],
    "Whose rates the times are estimated by: a name such as l4, or a .json file">;

defvar effortOption = Option<"effort", "effort", "std::string", [{"default"}],
    "How long to search: fast, default or high">;

defvar searchOptions = [
  Option<"hostBudget", "host-budget", "std::string", [{""}],
      "The most host memory to use for one device, written like a budget">,
  Option<"maxWork", "max-work", "double", "4",
      "The most that the result may cost, as a multiple of the original">,
  Option<"profile", "profile", "std::string", [{""}],
      "Plan with the times in this file, which ebb-run --profile writes">,
  ListOption<"pure", "pure", "std::string",
      "Targets of custom calls that may be repeated">,
  Option<"repeatCollectives", "repeat-collectives", "bool", "false",
      "Let collectives be moved and repeated (default: only those that ebb adds)">,
  effortOption,
  targetOption,
  cardOption,
  entryOption,
];

defvar splitOption = Option<"split", "split", "bool", "true",
    "Let ops run in chunks, which changes the order of sums">;

// The loops over chunks of ops that are not StableHLO.
defvar splitDialects = ["::mlir::arith::ArithDialect", "::mlir::ebb::EbbDialect",
                        "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"];

defvar budgetOptions = [
  Option<"budget", "budget", "std::string", [{""}],
      "The most memory to use: 40GiB, 40GB, 1.5e9, 60% or min">,
  Option<"bestEffort", "best-effort", "bool", "false",
      "If the budget cannot be met, warn and give the least peak found">,
  Option<"json", "json", "std::string", [{""}],
      "Write the result to this file as JSON, also on a miss; - is stdout">,
  Option<"problem", "problem", "std::string", [{""}],
      "Also write the solver's problem to this file, for ebb-plan">,
] # searchOptions;

defvar cloneStatistics = [
  Statistic<"numRecomputed", "num-recomputed",
      "Number of instructions that run again">,
  Statistic<"bytesSaved", "bytes-saved", "Bytes by which the peak fell">,
];

def FitPass : Pass<"ebb-fit", "::mlir::ModuleOp"> {
  let summary = "Reorder, recompute, split and offload to fit a budget";
  let description = [{
    Seeks the plan of least estimated time whose peak is within `budget`, and
    rewrites the module to follow it. Results do not change but for the order of
    sums, and effects run once each and in their order. A module that fits
    already is left alone. A budget that cannot be met is an error. Prints a
    summary on stderr.
  }];
  let options = budgetOptions # [splitOption];
  let statistics = cloneStatistics;
  let dependentDialects = splitDialects;
}

def RematerializePass : Pass<"ebb-rematerialize", "::mlir::ModuleOp"> {
  let summary = "Recompute values until the program fits a memory budget";
  let description = [{
    As `ebb-fit`, but never splits, and starts from the order in which the target
    runs the module without searching for a better one. A callee or a loop body
    gets the budget that is left at its tightest call site.
  }];
  let options = budgetOptions;
  let statistics = cloneStatistics;
  let dependentDialects = ["::mlir::ebb::EbbDialect"];
}

def SchedulePass : Pass<"ebb-schedule", "::mlir::ModuleOp"> {
  let summary = "Reorder the program for the least peak memory";
  let description = [{
    Runs nothing twice. Leaves the module alone if no order is better. XLA
    ignores the order of the text, so for that target calls are inlined and
    barriers pin the new order.
  }];
  let options = [effortOption, targetOption, entryOption];
  let dependentDialects = ["::mlir::ebb::EbbDialect"];
}

def InlinePass : Pass<"ebb-inline", "::mlir::ModuleOp"> {
  let summary = "Inline calls, as XLA does before it propagates shardings";
  let description = [{
    Needs no interface from the dialects. A call stays if inlining would lose an
    attribute, or make the module vast.
  }];
  let options = [entryOption];
}

def PartitionPass : Pass<"ebb-partition", "::mlir::ModuleOp"> {
  let summary = "Rewrite a sharded module as each device runs it";
  let description = [{
    Takes a module that has been through Shardy's `sdy-propagation-pipeline`, and
    puts its ops into manual regions, with the types of shards and with
    collectives. A fit or a report does this by itself; the pass shows the module
    that they plan. It is an error if the module must keep its global shapes.
  }];
  let options = [entryOption];
  let dependentDialects = ["::mlir::ebb::EbbDialect"];
}

def TradeoffPass : Pass<"ebb-tradeoff", "::mlir::ModuleOp"> {
  let summary = "Report the extra work of each budget, from min to 100%";
  let description = [{
    Fits copies of the module as `ebb-fit` would, and prints for each budget the
    cheapest plan found within it, so a looser budget never costs more. Leaves
    the module alone.
  }];
  let options = [
    Option<"json", "json", "std::string", [{""}],
        "Also write the curve to this file as JSON; - is stdout">,
    Option<"points", "points", "unsigned", "9", "How many budgets to try">,
    splitOption,
  ] # searchOptions;
  let dependentDialects = splitDialects;
}

def ReportPass : Pass<"ebb-report", "::mlir::ModuleOp"> {
  let summary = "Report the peak memory and what holds it";
  let description = [{
    Prints on stderr the peak, where it falls, what is alive there by buffer, by
    path of the arguments and by JAX's names, the time by name, and what would
    lower the peak.

    The web page also draws memory over the run, and lists what is recomputed.
    After a fit in the same pipeline, it adds the budget and the memory before.
  }];
  let options = [
    Option<"json", "json", "std::string", [{""}],
        "Also write the report to this file as JSON; - is stdout">,
    Option<"html", "html", "std::string", [{""}],
        "Also write the report to this file as a web page; - is stdout">,
    Option<"top", "top", "unsigned", "10", "How many rows each list has">,
    Option<"measured", "measured", "std::string", [{""}],
        "A JSON file with a compiler's figures, to show beside ebb's own">,
    targetOption,
    cardOption,
    entryOption,
  ];
}

def InsertProfilingPass : Pass<"ebb-insert-profiling", "::mlir::ModuleOp"> {
  let summary = "Put hooks around each instruction and each computation";
  let description = [{
    Wraps in `ebb.timed` each instruction, and the entry, each callee, each
    loop's condition and body, and each branch. What runs per element gets no
    hook. Hooks that are there already are replaced. They change neither the
    results nor the peak; `--ebb-lower-profiling` turns them into calls.
  }];
  let options = [
    Option<"computationsOnly", "computations-only", "bool", "false",
        "Put no hooks around instructions">,
    entryOption,
  ];
  let dependentDialects = ["::mlir::ebb::EbbDialect"];
}

def StripPass : Pass<"ebb-strip"> {
  let summary = "Erase ebb's barriers, hooks and marks";
  let description = [{
    Replaces each `ebb.barrier` by its operands, and removes the profiling hooks
    and the `ebb` attributes, so that tools without the dialect can read the
    module. Run it after bufferization: on tensors, CSE could then merge the
    clones back.
  }];
}

def PrintOrderingPass : Pass<"ebb-print-ordering", "::mlir::ModuleOp"> {
  let summary = "Print the call contexts and the order of ops";
  let description = [{
    Prints on stderr each computation with its context, its call sites and its
    ops, and then the order of each pair of ops that have a `tag` attribute.
  }];
  let options = [
    Option<"by", "by", "std::string", [{"sequence"}],
        "The ordering: sequence or dependence">,
    entryOption,
  ];
}

def PrintLivenessPass : Pass<"ebb-print-liveness", "::mlir::ModuleOp"> {
  let summary = "Print the buffers, their aliases, uses and interference";
  let description = [{
    Prints on stderr each buffer with its aliases and uses, and then which
    buffers interfere. If some ops have a `tag` attribute, only their results
    and the arguments of their regions are compared. At most 256 buffers are.
  }];
  let options = [
    Option<"by", "by", "std::string", [{"sequence"}],
        "The ordering: sequence or dependence">,
    entryOption,
  ];
}

def PrintDimensionRulesPass
    : Pass<"ebb-print-dimension-rules", "::mlir::ModuleOp"> {
  let summary = "Print the dimensions along which each op can be split";
  let description = [{
    Prints on stderr each op that has factors, and those as in `einsum`:
    `ac,cb->ab`. A letter that a result lacks is summed or otherwise combined,
    and `*` is a dimension that cannot be cut. Each letter is followed by the
    most chunks that its factor allows.
  }];
}

def PrintPeaksPass : Pass<"ebb-print-peaks", "::mlir::ModuleOp"> {
  let summary = "Print the instructions and the peak of each computation";
  let description = [{
    Prints on stderr each sequential computation with its peak, callees
    included, and the memory in use at each of its instructions.
  }];
  let options = [targetOption, entryOption];
}

#endif // EBB_TRANSFORMS_PASSES_TD
