"""DenseCap (Johnson, Karpathy and Fei-Fei, 2016): the network, its checkpoints and its training."""
