/* One page of position-independent code, with its entry first. */
PHDRS { code PT_LOAD FLAGS(5); }
SECTIONS
{
    .text 0 : { KEEP(*(.text.entry)) *(.text .text.* .rodata .rodata.*) } :code
    .data : { *(.data .data.* .bss .bss.* .got .rela.*) }
}
ASSERT(SIZEOF(.text) <= 4096, "the copier must fit in a page")
ASSERT(SIZEOF(.data) == 0, "the copier can have no variables and no relocations")
