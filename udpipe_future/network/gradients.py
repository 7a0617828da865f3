"""Giving an operation a gradient that is written by hand, as several layers do for speed."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import ops


def custom_gradient(function: Callable[..., Any]) -> Callable[..., Any]:
    """Do what `tf.custom_gradient` does, but let the network be freed afterwards.

    TensorFlow enters each such gradient in a global registry, where it keeps its whole graph alive for ever. A process
    would then grow by 180 MB or more with each training. A gradient tape does not use the entry, so we delete it.
    """
    decorated = tf.custom_gradient(function)

    @functools.wraps(function)
    def call(*tensors: tf.Tensor) -> Any:
        result = decorated(*tensors)
        if not tf.executing_eagerly():
            ops._gradient_registry._registry.pop(result.op.get_attr("_gradient_op_type").decode())
        return result

    return call
