// An ordinary MPI program, in which each rank gets a message from its left neighbour, and all add up their
// ranks. Given a number, the last rank aborts with that code instead. Given "leave", it exits without
// finalizing. Given "hold", all ranks wait before they finalize, for as long as a file named "hold" exists.
// Given "loop", they add up again and again for that long, and check each sum.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const char* mode = argc > 1 ? argv[1] : "";
  if (rank == size - 1 && atoi(mode) != 0) MPI_Abort(MPI_COMM_WORLD, atoi(mode));
  if (rank == size - 1 && strcmp(mode, "leave") == 0) return 0;

  int left = -1;
  MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 0, &left, 1, MPI_INT, (rank + size - 1) % size, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  int sum = 0;
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

  MPI_Comm node;
  int on_node = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &on_node);
  MPI_Comm_free(&node);

  printf("rank %d of %d: left %d, sum %d, %d on this node\n", rank, size, left, sum, on_node);
  fflush(stdout);
  while (strcmp(mode, "hold") == 0 && access(mode, F_OK) == 0) usleep(10000);
  for (int step = 0, goes_on = strcmp(mode, "loop") == 0; goes_on; ++step) {
    const int own[2] = {rank + step, access("hold", F_OK) == 0};
    int sums[2];
    MPI_Allreduce(own, sums, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (sums[0] != sum + size * step) return 1;
    goes_on = sums[1] == size;
    usleep(500);
  }
  MPI_Finalize();
  return 0;
}
