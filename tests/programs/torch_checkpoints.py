#!/usr/bin/env python3
"""A data-parallel trainer that saves to the folder "out", as people's trainers do: torch_checkpoints.py STYLE NOTES.

It knows nothing of Scorewatch, and takes no care: it overwrites in place, and loads the newest checkpoint unseen.
STYLE is "single" (torch.save from rank 0), "sharded" (torch.distributed.checkpoint) or "rotating" (numbered files
beside an open log). In the folder NOTES it writes a journal, and reads the number of the last step once that is there.
"""
import glob
import hashlib
import os
import sys
import time

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp

STYLE, NOTES = sys.argv[1:]
STEPS_PER_SAVE = 15
IS_PACED = not os.path.exists(f"{NOTES}/hurry")


class SlowToSave:
    """Makes a save last long enough to be hit, with its file open and half written."""

    def __reduce__(self):
        time.sleep(0.3 if IS_PACED else 0)
        return (int, (0,))


def note(what, step=0):
    with open(f"{NOTES}/journal", "a") as journal:
        journal.write(f"{what} {os.environ['TORCHELASTIC_RESTART_COUNT']} {step} {time.time_ns() // 10**6}\n")


def state_at(step):
    state = {"model": model.state_dict(), "momentum": momentum, "step": torch.tensor(step)}
    if STYLE == "sharded":
        state[f"offset{rank}"] = offset
    return state


def newest(pattern):
    return max(glob.glob(pattern), default=None)


def load():
    path = newest({"single": "out/model.pt", "sharded": "out/step-*", "rotating": "out/step-*.pt"}[STYLE])
    if path is None:
        return 0
    state = state_at(0)
    if STYLE == "sharded":
        dcp.load(state, checkpoint_id=path, no_dist=True)
    else:
        state = torch.load(path, weights_only=False)
        momentum.update(state["momentum"])
    model.load_state_dict(state["model"])
    return int(state["step"])


def save(step):
    if STYLE == "sharded":
        dcp.save({**state_at(step), f"slow{rank}": SlowToSave()}, checkpoint_id=f"out/step-{step:08}")
    elif rank == 0:
        path = "out/model.pt" if STYLE == "single" else f"out/step-{step:08}.pt"
        torch.save({**state_at(step), "slow": SlowToSave()}, path)
        for old in sorted(glob.glob("out/step-*.pt"))[:-2]:
            os.remove(old)


def train(step):
    generator = torch.Generator().manual_seed(step * 100 + rank)
    inputs = torch.randn(16, 256, generator=generator) + offset
    loss = (model(inputs) - inputs[:, :8]).square().mean()
    model.zero_grad()
    loss.backward()
    with torch.no_grad():
        for name, weight in model.named_parameters():
            dist.all_reduce(weight.grad)
            weight -= 0.001 * momentum[name].mul_(0.9).add_(weight.grad)
        # Each rank has state of its own, which only its shard holds.
        if STYLE == "sharded":
            offset.add_(0.0001 * (rank + 1))
    return loss.item()


def is_last(step):
    last = torch.tensor(0)
    if rank == 0 and os.path.exists(f"{NOTES}/last-step"):
        with open(f"{NOTES}/last-step") as file:
            last = torch.tensor(int(file.read()))
    dist.broadcast(last, 0)
    return 0 < last <= step


torch.set_num_threads(1)
torch.manual_seed(0)
dist.init_process_group("gloo")
rank = dist.get_rank()
model = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.Tanh(), torch.nn.Linear(512, 8))
momentum = {name: torch.zeros_like(weight) for name, weight in model.named_parameters()}
offset = torch.zeros(256)
try:
    step = load()
except BaseException:
    note("unreadable")
    raise
note("resumed", step)
log = open("out/train.log", "w", buffering=1) if STYLE == "rotating" and rank == 0 else None
while not is_last(step):
    step += 1
    loss = train(step)
    if log:
        print(f"step {step}: loss {loss}", file=log)
    time.sleep(0.1 if IS_PACED else 0)
    if step % STEPS_PER_SAVE == 0:
        if rank == 0:
            note("saving", step)
        save(step)
        if rank == 0:
            note("saved", step)
if rank == 0:
    weights = b"".join(weight.detach().numpy().tobytes() for weight in model.parameters())
    with open("out/weights", "w") as result:
        print(step, hashlib.sha256(weights).hexdigest(), file=result)
dist.destroy_process_group()
