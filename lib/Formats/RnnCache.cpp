//===- RnnCache.cpp - Timings of RNN algorithms, kept in a file -----------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formats/RnnCache.h"

#include "Formats/Files.h"

#include <cstring>
#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/file.h>
#include <thread>
#include <unistd.h>

using namespace mlir::ebb;
using namespace mlir::ebb::formats;
using Json = nlohmann::ordered_json;
namespace fs = std::filesystem;

static constexpr const char *kFormatName = "ebb-rnn-cache";

static std::string getHeader() {
  return std::string("{\"format\": \"") + kFormatName +
         "\", \"version\": " + std::to_string(kRnnCacheVersion) + ",";
}

/// Calls `visit(name, field)` for each field, so that reading and writing
/// cannot disagree.
template <typename Key, typename Trial, typename Visitor>
static void visitFields(Key &key, Trial &trial, Visitor visit) {
  visit("device", key.device);
  visit("library", key.library);
  visit("shape", key.shape);
  visit("algorithm", key.algorithm);
  visit("refusal", trial.refusal);
  visit("workspace_bytes", trial.workspaceBytes);
  visit("reserve_bytes", trial.reserveBytes);
  visit("forward_ns", trial.forwardNanoseconds);
  visit("backward_ns", trial.backwardNanoseconds);
}

static std::string print(const RnnTrials &trials) {
  std::string text = getHeader() + " \"trials\": [";
  const char *separator = "\n";
  for (const auto &[key, trial] : trials) {
    Json object;
    visitFields(key, trial, [&](const char *name, const auto &field) {
      object[name] = field;
    });
    text += std::exchange(separator, ",\n");
    text += object.dump(-1, ' ', false, Json::error_handler_t::replace);
  }
  return text + "\n]}\n";
}

static bool readField(const Json &value, std::string &field) {
  if (value.is_string())
    value.get_to(field);
  return value.is_string();
}

static bool readField(const Json &value, int64_t &field) {
  constexpr uint64_t kMost = uint64_t(1) << 60;
  bool isCount = value.is_number_unsigned() && value.get<uint64_t>() <= kMost;
  if (isCount)
    value.get_to(field);
  return isCount;
}

static bool readTrials(const Json &list, RnnTrials &trials) {
  bool isSound = list.is_array();
  for (const Json &object : list) {
    RnnTrialKey key;
    RnnTrial trial;
    visitFields(key, trial, [&](const char *name, auto &field) {
      isSound =
          isSound && object.contains(name) && readField(object[name], field);
    });
    trials[key] = trial;
  }
  return isSound;
}

/// `isDamaged` tells a broken cache of this version from a file of another
/// kind.
static Status load(const std::string &path, RnnTrials &trials,
                   bool &isDamaged) {
  constexpr size_t kMaxBytes = size_t{64} << 20;
  constexpr int kMaxDepth = 4;
  auto refuse = [&](const std::string &reason) {
    trials.clear();
    return Status::error("cannot use '" + path +
                         "' as an RNN cache: " + reason);
  };
  trials.clear();
  std::error_code ignored;
  if (!fs::exists(path, ignored))
    return {};
  if (!fs::is_regular_file(path, ignored))
    return refuse("it is not a regular file");
  std::string text;
  EBB_TRY(readFile(path, kMaxBytes, text));
  if (text.empty())
    return {};

  // Copying a deep value would overflow the stack.
  auto isShallow = [](int depth, auto, auto &) { return depth <= kMaxDepth; };
  Json root = Json::parse(text, isShallow, /*allow_exceptions=*/false);
  if (!root.is_object() || root["format"] != kFormatName) {
    std::string header = getHeader();
    isDamaged = text.compare(0, header.size(), header, 0, text.size()) == 0;
    return refuse(isDamaged ? "it is damaged" : "ebb did not write it");
  }
  if (root["version"] != kRnnCacheVersion)
    return refuse("it has version " + root["version"].dump().substr(0, 20) +
                  ", and this ebb reads version " +
                  std::to_string(kRnnCacheVersion));
  isDamaged = !readTrials(root["trials"], trials);
  return isDamaged ? refuse("it is damaged") : Status();
}

Status formats::readRnnCache(const std::string &path, RnnTrials &trials) {
  bool isDamaged = false;
  return load(path, trials, isDamaged);
}

/// The system releases the lock of a process that is killed. One that is merely
/// stopped must not hold the others up for ever.
static bool lock(int descriptor) {
  constexpr int kAttempts = 5000;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0)
      return true;
    if (errno != EWOULDBLOCK && errno != EINTR)
      break;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return false;
}

/// Like `readRnnCache`, but a damaged cache counts as empty, so that it is
/// replaced.
static Status loadForUpdate(const std::string &path, RnnTrials &trials) {
  bool isDamaged = false;
  Status status = load(path, trials, isDamaged);
  return isDamaged ? Status() : status;
}

static Status merge(const std::string &path, RnnTrials trials) {
  RnnTrials known;
  EBB_TRY(loadForUpdate(path, known));
  trials.merge(known);
  return writeFile(path, print(trials));
}

Status formats::addToRnnCache(const std::string &path,
                              const RnnTrials &trials) {
  // Check first, so that a file that will not be written gets no lock file.
  RnnTrials known;
  EBB_TRY(loadForUpdate(path, known));

  std::error_code ignored;
  fs::create_directories(fs::path(path).parent_path(), ignored);
  // The lock needs a file of its own, since a rename replaces the cache.
  std::string lockPath = path + ".lock";
  int descriptor = open(lockPath.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  Status status = descriptor >= 0 && lock(descriptor)
                      ? merge(path, trials)
                      : Status::error("cannot lock '" + lockPath +
                                      "': " + std::strerror(errno));
  if (descriptor >= 0)
    close(descriptor);
  return status;
}
