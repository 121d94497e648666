"""Benchmarks: ratios against a peer, side by side in one run. Each module in `rows` is one benchmark."""
