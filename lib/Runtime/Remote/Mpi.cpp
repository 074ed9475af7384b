//===- Mpi.cpp - The processes of an MPI job ------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Remote/Ranks.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

#ifdef EBB_HAS_MPI
#include <mpi.h>
#endif

using namespace mlir::ebb::runtime;
using mlir::ebb::formats::Status;

/// Returns whether a variable counts more than one process, if it is set.
static std::optional<bool> countsSeveral(const char *variable) {
  const char *size = std::getenv(variable);
  return size ? std::optional(std::strtol(size, nullptr, 10) > 1)
              : std::nullopt;
}

/// Reads what launchers put into the environment. Asking MPI would start it,
/// which takes a third of a second.
static bool mayBeOneOfSeveral() {
  // Open MPI's mpirun sets the first; MPICH's and `srun --mpi=pmi2` the second.
  for (const char *variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"})
    if (std::optional<bool> isSeveral = countsSeveral(variable))
      return *isSeveral;
  // Slurm's own variables do not tell: a batch script has them too, and so do
  // the tasks of `srun --mpi=none`, which cannot reach each other.
  const char *job = std::getenv("PMIX_NAMESPACE");
  if (!job)
    return false;
  // PMIx has no variable for the size. Slurm's holds only if Slurm is the
  // launcher, as with `srun --mpi=pmix`; under any other, MPI has to say.
  bool isSlurm = std::string_view(job).rfind("slurm.pmix.", 0) == 0;
  return !isSlurm || countsSeveral("SLURM_STEP_NUM_TASKS").value_or(true);
}

#ifndef EBB_HAS_MPI

Status Ranks::join(std::unique_ptr<Ranks> &) {
  if (!mayBeOneOfSeveral())
    return {};
  return Status::error(
      "this ebb was built without MPI; run it without mpirun "
      "or srun's --mpi, or install libopenmpi-dev and build it again");
}

#else

namespace {
/// MPI's default handler ends the job on an error, so no call returns one.
class MpiRanks final : public Ranks {
public:
  MpiRanks() {
    MPI_Comm_rank(MPI_COMM_WORLD, &ownRank);
    MPI_Comm_size(MPI_COMM_WORLD, &numRanks);
    MPI_Comm machine;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, ownRank,
                        MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &localRank);
    MPI_Comm_free(&machine);
  }
  ~MpiRanks() override { MPI_Finalize(); }

  int getRank() const override { return ownRank; }
  int getSize() const override { return numRanks; }
  int getLocalRank() const override { return localRank; }

  void send(int rank, int tag, std::string_view bytes) override {
    MPI_Send(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, rank, tag,
             MPI_COMM_WORLD);
  }
  void receive(int rank, int tag, char *data, size_t size) override {
    MPI_Recv(data, static_cast<int>(size), MPI_BYTE, rank, tag, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
  }
  std::string await(int rank, int tag) override;

private:
  int ownRank = 0, numRanks = 0, localRank = 0;
};
} // namespace

/// MPI's own waits spin. Sleeping instead adds about 1/16 to a long wait.
static void backOff(std::chrono::nanoseconds waited) {
  using namespace std::chrono_literals;
  if (waited > 1ms)
    std::this_thread::sleep_for(
        std::min<std::chrono::nanoseconds>(waited / 16, 2ms));
  else if (waited > 10us)
    std::this_thread::yield();
}

std::string MpiRanks::await(int rank, int tag) {
  auto start = std::chrono::steady_clock::now();
  MPI_Message message;
  MPI_Status status;
  auto hasArrived = [&] {
    int found = 0;
    MPI_Improbe(rank == kAnyRank ? MPI_ANY_SOURCE : rank, tag, MPI_COMM_WORLD,
                &found, &message, &status);
    return found != 0;
  };
  // A failed probe still lets MPI take in messages, so probe twice per sleep.
  for (bool isSecond = false; !hasArrived(); isSecond = !isSecond)
    if (isSecond)
      backOff(std::chrono::steady_clock::now() - start);
  int size = 0;
  MPI_Get_count(&status, MPI_BYTE, &size);
  std::string bytes(size, '\0');
  MPI_Mrecv(bytes.data(), size, MPI_BYTE, &message, MPI_STATUS_IGNORE);
  return bytes;
}

Status Ranks::join(std::unique_ptr<Ranks> &ranks) {
  if (!mayBeOneOfSeveral())
    return {};
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  ranks = std::make_unique<MpiRanks>();
  if (ranks->getSize() == 1)
    ranks.reset();
  else if (level < MPI_THREAD_MULTIPLE)
    return Status::error("this MPI does not support MPI_THREAD_MULTIPLE");
  return {};
}

#endif
