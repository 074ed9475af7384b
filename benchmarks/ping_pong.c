// usage: mpirun -n 2 ping_pong BYTES TRIPS ROUNDS
//
// Prints the seconds that a round trip takes in the fastest round.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static void trip(int rank, char *data, int bytes) {
  if (rank == 0)
    MPI_Send(data, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  MPI_Recv(data, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
  if (rank == 1)
    MPI_Send(data, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
  if (argc != 4)
    return 1;
  int bytes = atoi(argv[1]), trips = atoi(argv[2]), rounds = atoi(argv[3]);
  // Huge pages, as ebb's arena has.
  char *data = mmap(NULL, bytes + 1, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED)
    return 1;
  madvise(data, bytes, MADV_HUGEPAGE);
  memset(data, 1, bytes);

  int rank;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double least = 1e9;
  for (int round = 0; round < rounds; ++round) {
    double start = MPI_Wtime();
    for (int count = 0; count < trips; ++count)
      trip(rank, data, bytes);
    double each = (MPI_Wtime() - start) / trips;
    least = each < least ? each : least;
  }
  if (rank == 0)
    printf("%.9g\n", least);
  return MPI_Finalize();
}
