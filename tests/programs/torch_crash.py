#!/usr/bin/python3
"""A job whose rank 1 crashes at step 3, while its peers wait for it in a collective."""

import torch
import torch.distributed as dist


def read_sample(step: int) -> float:
    samples = {0: 1.0, 1: 1.0, 2: 1.0}
    return samples[step] if dist.get_rank() == 1 else 1.0


def train() -> None:
    for step in range(5):
        try:
            total = torch.tensor([read_sample(step)])
        except KeyError as error:
            raise RuntimeError("the batch is damaged") from error
        dist.all_reduce(total)


dist.init_process_group("gloo")
train()
