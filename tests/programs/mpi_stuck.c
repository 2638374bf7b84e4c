// An MPI loop that goes wrong in the way that its argument names. With "loader", rank 2 blocks in its input at
// step 3. With "mismatch", it calls another collective there. With "deadlock", every rank waits for a message.
// With "slow", rank 2 takes longer over each step than the others.
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void read_next_batch(unsigned microseconds) { usleep(microseconds); }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0;; ++step) {
    const char* fault = step >= 3 ? argv[1] : "";
    int sum = 0;
    if (rank == 2 && strcmp(fault, "loader") == 0) read_next_batch(1000000000);
    if (rank == 2 && strcmp(fault, "slow") == 0) read_next_batch(1000000);
    if (rank == 2 && strcmp(fault, "mismatch") == 0) MPI_Bcast(&sum, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (strcmp(fault, "deadlock") == 0)
      MPI_Recv(&sum, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("step %d\n", step);
    fflush(stdout);
  }
}
