"""A DDP training loop that goes wrong at step 3, in the way that its argument names.

loader: rank 2's dataset blocks. workers: it does so in a DataLoader's worker. mismatch: rank 2 calls another
collective. deadlock: every rank waits for a message from its neighbour. crash: rank 2 raises an error.
"""

import sys
import time

import torch
import torch.distributed as dist

FAULT = sys.argv[1]


def read_next_batch(index: int, rank: int) -> torch.Tensor:
    if FAULT in ("loader", "workers") and rank == 2 and index == 3:
        time.sleep(1000)
    return torch.ones(4)


class Samples(torch.utils.data.Dataset):
    def __init__(self, rank: int) -> None:
        self.rank = rank

    def __len__(self) -> int:
        return 100

    def __getitem__(self, index: int) -> torch.Tensor:
        return read_next_batch(index, self.rank)


def train(rank: int) -> None:
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
    loader = torch.utils.data.DataLoader(Samples(rank), num_workers=1 if FAULT == "workers" else 0)
    for step, batch in enumerate(loader):
        dist.all_reduce(batch)
        if step == 3 and FAULT == "mismatch" and rank == 2:
            dist.barrier(group=SECOND_GROUP)
        if step == 3 and FAULT == "deadlock":
            dist.recv(batch, src=(rank + 1) % dist.get_world_size())
        if step == 3 and FAULT == "crash" and rank == 2:
            raise ValueError("a bad sample")
        model(batch).sum().backward()
        print(f"step {step}", flush=True)


dist.init_process_group("gloo")
SECOND_GROUP = dist.new_group()
train(dist.get_rank())
