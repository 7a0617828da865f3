"""Choosing and starting the runtime for a model's network."""

from udpipe_future.features.arrays import Arrays
from udpipe_future.network import backend
from udpipe_future.network.config import NetworkConfig, Sizes
from udpipe_future.runtime.protocol import Runtime
from udpipe_future.support.hardware import Hardware


def start_runtime(config: NetworkConfig, sizes: Sizes, weights: Arrays, hardware: Hardware, faithful: bool) -> Runtime:
    """Build the network in TensorFlow, which is imported only now. A faithful model computes in float32 by default."""
    placement = backend.start(hardware, may_reduce_precision=not faithful)
    from udpipe_future.network.network import Network

    return Network(config, sizes, placement, weights)
