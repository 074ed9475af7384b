//===- Status.h - Success, or a message -------------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FORMATS_STATUS_H
#define EBB_LIB_FORMATS_STATUS_H

#include <optional>
#include <string>

namespace mlir::ebb::formats {

/// Success, or an error message. Replaces `llvm::Error` in code without LLVM.
class [[nodiscard]] Status {
public:
  /// Success.
  Status() = default;

  /// `message` starts in lower case and has no full stop.
  static Status error(std::string message) {
    Status status;
    status.message = std::move(message);
    return status;
  }

  /// Keeps the first error.
  void update(Status later) {
    if (!failed())
      message = std::move(later.message);
  }

  bool failed() const { return message.has_value(); }
  /// Requires `failed()`.
  const std::string &getMessage() const { return *message; }

private:
  std::optional<std::string> message;
};

} // namespace mlir::ebb::formats

/// Evaluates `CALL`, and returns its result from the enclosing function if that
/// result has `failed()`.
#define EBB_TRY(CALL)                                                          \
  do {                                                                         \
    if (auto outcome = (CALL); outcome.failed())                               \
      return outcome;                                                          \
  } while (false)

#endif // EBB_LIB_FORMATS_STATUS_H
