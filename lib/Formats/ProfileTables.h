//===- ProfileTables.h - A profile, for people ------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FORMATS_PROFILETABLES_H
#define EBB_LIB_FORMATS_PROFILETABLES_H

#include "Formats/Profile.h"

namespace mlir::ebb::formats {

/// Returns the tables by instruction, by computation, by source line and, if
/// any has one, by name. Each shows the `maxRows` rows with the most self time,
/// and sums up the others.
std::string printTables(const Profile &profile, size_t maxRows);

/// Returns the table of bytes and bandwidth by link.
std::string printTable(const std::vector<Link> &links);

} // namespace mlir::ebb::formats

#endif // EBB_LIB_FORMATS_PROFILETABLES_H
