"""Keeps 16 MB from each allocator, frees as much again, and writes a snapshot to its argument."""

import array
import ctypes
import gc
import lzma
import sys
import threading
import zlib

import holdfast

SIZE = 16_000_000
libc = ctypes.CDLL(None)
libc.malloc.restype = libc.realloc.restype = libc.aligned_alloc.restype = ctypes.c_void_p
libc.free.argtypes = [ctypes.c_void_p]
libc.realloc.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
ctypes.pythonapi.PyMem_RawMalloc.restype = ctypes.c_void_p


class Row:
    __slots__ = [f"column{number}" for number in range(46)]


def rows():
    return [Row() for _ in range(SIZE // sys.getsizeof(Row()))]


def large_bytes():
    return [bytes(SIZE // 4000) for _ in range(4000)]


def buffers():
    return [array.array("b", [0]) * (SIZE // 400) for _ in range(400)]


def grown():
    text = bytearray()
    while len(text) < SIZE:
        text += b"x" * 1000
    return text


def raw():
    return [ctypes.pythonapi.PyMem_RawMalloc(SIZE // 4000) for _ in range(4000)]


def native():
    """ctypes lets go of the GIL for each call."""
    blocks = [libc.realloc(libc.malloc(100), SIZE // 8000) for _ in range(8000)]
    for block in [libc.aligned_alloc(64, SIZE // 2500) for _ in range(2500)]:
        libc.free(block)
    return blocks


def streams():
    return [zlib.compressobj() for _ in range(60)]


def encoders():
    """These touch most of what they take, and no object's size has it."""
    return [lzma.LZMACompressor(preset=6) for _ in range(5)]


def arrays():
    import numpy

    return [numpy.ones(SIZE // 800) for _ in range(100)]


def cycles():
    gc.disable()
    for _ in range(4000):
        cycle = [bytes(SIZE // 4000)]
        cycle.append(cycle)


def keep(name):
    globals()[name]()
    globals()[name.upper()] = globals()[name]()


for name in sys.argv[2:]:
    thread = threading.Thread(target=keep, args=[name])
    thread.start()
    thread.join()
holdfast.snapshot(sys.argv[1])
