#!/usr/bin/python3
"""Counts the ranks with an all-reduce again and again, until the file "finish" exists.

Its first attempt ignores SIGTERM, as a trainer does whose handler waits for the end of a step.
"""
import os
import signal
import time

import torch
import torch.distributed as dist

signal.signal(signal.SIGTERM, signal.SIG_IGN if os.environ["SCORE_RESTART_COUNT"] == "0" else signal.SIG_DFL)
dist.init_process_group("gloo")
announced = dist.get_rank() != 0
while True:
    counts = torch.tensor([1, int(os.path.exists("finish"))])
    dist.all_reduce(counts)
    if not announced:
        print(f"attempt {os.environ['TORCHELASTIC_RESTART_COUNT']}: {counts[0]} ranks on "
              f"{os.environ['GROUP_WORLD_SIZE']} nodes, led by {os.environ['SCORE_NODE']}", flush=True)
        announced = True
    if counts[1] > 0:
        break
    time.sleep(0.05)
dist.barrier()
