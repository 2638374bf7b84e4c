// The workloads on which the launchers are compared. Each makes its own hosts, and so needs a fresh Workspace.
#pragma once

namespace sc::test {

void compare_launch(int nodes);
void compare_mpi_start(int nodes);
void compare_output(int nodes);
void compare_array(int nodes);
void compare_killed_rank(int nodes);
// Times the recovery from a node that is cut off. The other launchers take part only on a few nodes, because
// their rounds take many seconds.
void compare_cut_node(int nodes);
// These two run a real PyTorch 2 job, with --warm, without it, and under torchrun.
void compare_training_after_kill(int nodes);
void compare_training_after_loss(int nodes);
void compare_training_beside_imports(int nodes);
void compare_idle_node(int nodes);
void measure_watcher(int nodes, bool are_busy);

}  // namespace sc::test
