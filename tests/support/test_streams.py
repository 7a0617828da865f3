import itertools
import threading

import pytest

from udpipe_future.support.streams import in_background


def test_an_error_arrives_after_the_items_before_it():
    def failing():
        yield 1
        raise KeyError("late")

    items = filter(None, in_background(failing(), ahead=5))
    assert next(items) == 1
    with pytest.raises(KeyError, match="late"):
        next(items)


def test_a_pause_is_marked_once():
    resumed = threading.Event()

    def pausing():
        resumed.wait(30)
        yield 1

    items = in_background(pausing(), ahead=5)
    assert next(items) is None
    resumed.set()
    assert next(items) == 1


def test_an_abandoned_stream_stops_its_thread():
    before = set(threading.enumerate())
    items = in_background(itertools.count(), ahead=1)
    next(items)
    [thread] = set(threading.enumerate()) - before
    items.close()
    thread.join(30)
    assert not thread.is_alive()
