"""Times PyTorch's batched dot products of float64, as target.go times ours.

Reads [[batch, length, columns], ...] and writes a row of microseconds for each:
einsum, which calls cuBLAS, then linalg.vecdot, then torch.compile.
"""
import json
import sys
import time

import torch


def best(call):
    least, calls = float("inf"), 1
    for round in range(8):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        torch.cuda.synchronize()
        each = (time.perf_counter() - start) * 1e6 / calls
        if round < 3:
            calls = 1 + int(1e4 / each)
        else:
            least = min(least, each)
    return least


def row(batch, length, columns):
    shape, dim, formula = ((length, batch), 0, "ji,ji->i") if columns else ((batch, length), 1, "ij,ij->i")
    x, y = (0.9 + torch.rand(shape, dtype=torch.float64, device="cuda") / 10 for _ in range(2))
    torch.compiler.reset()
    compiled = torch.compile(lambda a, b: (a * b).sum(dim), dynamic=False)
    return [
        best(lambda: torch.einsum(formula, x, y)),
        best(lambda: torch.linalg.vecdot(x, y, dim=dim)),
        best(lambda: compiled(x, y)),
    ]


print(json.dumps([row(*case) for case in json.load(sys.stdin)]))
