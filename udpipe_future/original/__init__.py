"""The checkpoints and command lines of UDPipe-Future and UDPipe 2."""
