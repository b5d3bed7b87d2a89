"""One run over many inputs: the cache, the executors and the results folder."""
