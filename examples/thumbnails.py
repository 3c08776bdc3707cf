"""Has few objects and a large process: it never frees what a C library gave it."""

import ctypes

import holdfast

SIZE = 1 << 20
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p


def make_thumbnail() -> None:
    pixels = libc.malloc(SIZE)
    ctypes.memset(pixels, 255, SIZE)


for _ in range(200):
    make_thumbnail()
holdfast.snapshot("heap.hfr")
