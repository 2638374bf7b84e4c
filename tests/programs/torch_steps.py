"""Trains a small model with DistributedDataParallel, and adds a stamp to `journal` after its first step.

Given a number, it then makes that many steps without a pause, adds another stamp, and ends.
"""

import os
import sys
import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(
    torch.nn.Sequential(torch.nn.Linear(64, 256), torch.nn.ReLU(), torch.nn.Linear(256, 1)))
optimizer = torch.optim.AdamW(model.parameters())


def step():
    optimizer.zero_grad()
    model(torch.randn(32, 64)).square().mean().backward()
    optimizer.step()


def stamp():
    with open("journal", "a") as journal:
        print(0, dist.get_rank(), os.getpid(), 0, time.clock_gettime_ns(time.CLOCK_BOOTTIME), file=journal)


step()
stamp()
if len(sys.argv) > 1:
    for _ in range(int(sys.argv[1])):
        step()
    stamp()
    dist.destroy_process_group()
    sys.exit()
while True:
    step()
    # This stands for the time in which a real rank waits for its GPU.
    time.sleep(0.1)
