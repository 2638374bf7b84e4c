#!/usr/bin/python3
"""torch_train.py CHECKPOINT: a data-parallel training loop that resumes from its checkpoint.

It is deterministic, so a run that was interrupted must print the same result, bit for bit. While the file
"hold" exists it waits between two checkpoints, which lets a test fail a node at a known step.
"""

import hashlib
import os
import sys
import time

import torch
import torch.distributed as dist

STEPS = 40
CHECKPOINT_EVERY = 10
HOLD_AT = 25


def say(text):
    if dist.get_rank() == 0:
        print(text, flush=True)


def train_step(model, optimizer, step):
    batch = torch.Generator().manual_seed(step * dist.get_world_size() + dist.get_rank())
    inputs = torch.randn(16, 8, generator=batch)
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(inputs), inputs.sum(dim=1, keepdim=True)).backward()
    for parameter in model.parameters():
        dist.all_reduce(parameter.grad)
    optimizer.step()


def main(checkpoint):
    dist.init_process_group("gloo")
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.005, momentum=0.9)
    first = 0
    # The hosts may share no disk, so rank 0 reads the checkpoint for all.
    saved = [torch.load(checkpoint) if dist.get_rank() == 0 and os.path.exists(checkpoint) else None]
    dist.broadcast_object_list(saved)
    if saved[0]:
        first, weights, momentum = saved[0]
        model.load_state_dict(weights)
        optimizer.load_state_dict(momentum)
    say(f"starting at step {first}")

    for step in range(first, STEPS):
        if step == HOLD_AT and os.path.exists("hold"):
            say("holding")
            while os.path.exists("hold"):
                time.sleep(0.02)
        train_step(model, optimizer, step)
        if (step + 1) % CHECKPOINT_EVERY == 0 and dist.get_rank() == 0:
            torch.save((step + 1, model.state_dict(), optimizer.state_dict()), checkpoint + ".new")
            os.replace(checkpoint + ".new", checkpoint)

    weights = torch.nn.utils.parameters_to_vector(model.parameters())
    assert weights.isfinite().all()
    say("result " + hashlib.sha256(repr(weights.tolist()).encode()).hexdigest())
    dist.barrier()


main(sys.argv[1])
