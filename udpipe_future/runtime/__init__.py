"""Runs a trained network on NumPy arrays, in order to predict.

A *runtime* is an object that does so, and `protocol.py` defines its methods. `starting.py` chooses between the two
runtimes: `onnx.py`, which is the usual one on a CPU, and `network/network.py`, which uses TensorFlow.
"""
