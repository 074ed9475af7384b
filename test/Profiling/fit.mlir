// The budget has room for one of %exp and %log while %wide is alive.

// DEFINE: %{profile} = --ebb-insert-profiling | %python %S/Inputs/make_profile.py
// DEFINE: %{fit} = --ebb-fit="budget=26KiB profile=%t.json"

// RUN: ebb-opt %s %{profile} linalg.exp=5000 linalg.log=9000 > %t.json
// RUN: ebb-opt %s %{fit} -o %t.fitted 2>&1 | FileCheck %s --check-prefixes=ALL,EXP
// ALL: the profile from toy matches 7 of 7 instructions (100%)
// EXP: recomputed 1: linalg.exp (1)

// The profile of a fitted module plans its original.
// RUN: ebb-opt %t.fitted %{profile} linalg.exp=9000 linalg.log=5000 > %t.json
// RUN: ebb-opt %s %{fit} -o /dev/null 2>&1 | FileCheck %s --check-prefixes=ALL,LOG
// LOG: recomputed 1: linalg.log (1)

// A cost that is written in the module counts for more.
// RUN: sed 's/linalg.log ins/linalg.log {ebb.cost = 1.0} ins/' %s \
// RUN:   | ebb-opt %{fit} -o /dev/null 2>&1 | FileCheck %s --check-prefixes=ALL,EXP

// A module with hooks gets the same plan, and keeps them.
// RUN: ebb-opt %s --ebb-insert-profiling %{fit} -o %t.hooked 2>&1 | FileCheck %s --check-prefixes=ALL,LOG
// RUN: grep 'name = "linalg.log".*recomputed = true' %t.hooked

// What is missing goes by the rate of the rest, here far slower than any estimate.
// RUN: ebb-opt %s %{profile} linalg.exp=none linalg.log=50000 > %t.json
// RUN: ebb-opt %s %{fit} -o /dev/null 2>&1 | FileCheck %s --check-prefix=MOST
// MOST: matches 6 of 7 instructions (85%)
// MOST: recomputed 1: linalg.log (1)

// RUN: sed 's/1024x/1000x/' %s | ebb-opt %{profile} > %t.json
// RUN: echo old > %t.out
// RUN: not ebb-opt %s %{fit} -o %t.out 2>&1 | FileCheck %s --check-prefix=OTHER
// RUN: grep -x old %t.out
// OTHER: error: the profile '{{.*}}.json' matches only 0 of 7 instructions (0%), and planning needs half
// OTHER: note: profile this module, or a fitted form of it

// RUN: ebb-opt %s %{profile} | sed 's/"version": 1/"version": 2/' > %t.json
// RUN: not ebb-opt %s %{fit} 2>&1 | FileCheck %s --check-prefix=NEWER
// NEWER: error: cannot use '{{.*}}.json' as a profile: it has version 2, and this ebb reads version 1

// RUN: rm %t.json
// RUN: not ebb-opt %s %{fit} 2>&1 | FileCheck %s --check-prefix=MISSING
// MISSING: error: cannot read '{{.*}}.json': No such file or directory

!v = tensor<1024xf32>
!m = tensor<1024x3xf32>

func.func @main(%x: !v) -> !v {
  %empty = tensor.empty() : !v
  %emptyWide = tensor.empty() : !m
  %exp = linalg.exp ins(%x : !v) outs(%empty : !v) -> !v
  %log = linalg.log ins(%x : !v) outs(%empty : !v) -> !v
  %both = linalg.mul ins(%exp, %log : !v, !v) outs(%empty : !v) -> !v
  %wide = linalg.broadcast ins(%both : !v) outs(%emptyWide : !m) dimensions = [1]
  %sum = linalg.reduce { arith.addf } ins(%wide : !m) outs(%both : !v) dimensions = [1]
  %y = linalg.div ins(%sum, %exp : !v, !v) outs(%empty : !v) -> !v
  %z = linalg.sub ins(%y, %log : !v, !v) outs(%empty : !v) -> !v
  return %z : !v
}
