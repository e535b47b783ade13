"""What the command line runs: the self-test and the benchmarks."""
