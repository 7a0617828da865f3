"""The network of UDPipe 2.0 as Keras models."""
