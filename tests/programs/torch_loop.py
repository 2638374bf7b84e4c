#!/usr/bin/python3
"""An ordinary torch.distributed program: the ranks add up numbers, and check each sum, while the file "hold" exists."""

import os
import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
size = dist.get_world_size()
print("looping")
step = 0
while True:
    sums = torch.tensor([step, int(os.path.exists("hold"))])
    dist.all_reduce(sums)
    assert sums[0].item() == size * step
    if sums[1].item() < size:
        break
    step += 1
    time.sleep(0.0005)
dist.barrier()
