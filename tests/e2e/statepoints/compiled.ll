; A function with two objects and a pointer into each, all live across a collection.

module asm ".globl __LLVM_StackMaps"

declare void @collect()
declare token @llvm.experimental.gc.statepoint.p0f_isVoidf(i64, i32, void ()*, i32, i32, ...)
declare i8 addrspace(1)* @llvm.experimental.gc.relocate.p1i8(token, i32, i32)

; Returns the first byte of each object, and the byte at `index` of each, lowest first.
define i32 @read_after_collecting(i8 addrspace(1)* %a, i8 addrspace(1)* %b, i64 %index)
    gc "statepoint-example" {
  %in_a = getelementptr i8, i8 addrspace(1)* %a, i64 %index
  %in_b = getelementptr i8, i8 addrspace(1)* %b, i64 %index
  %point = call token (i64, i32, void ()*, i32, i32, ...)
      @llvm.experimental.gc.statepoint.p0f_isVoidf(
          i64 0, i32 0, void ()* elementtype(void ()) @collect, i32 0, i32 0, i32 0, i32 0)
      ["gc-live"(i8 addrspace(1)* %a, i8 addrspace(1)* %b,
                 i8 addrspace(1)* %in_a, i8 addrspace(1)* %in_b)]
  %p0 = call i8 addrspace(1)* @llvm.experimental.gc.relocate.p1i8(token %point, i32 0, i32 0)
  %p1 = call i8 addrspace(1)* @llvm.experimental.gc.relocate.p1i8(token %point, i32 1, i32 1)
  %p2 = call i8 addrspace(1)* @llvm.experimental.gc.relocate.p1i8(token %point, i32 0, i32 2)
  %p3 = call i8 addrspace(1)* @llvm.experimental.gc.relocate.p1i8(token %point, i32 1, i32 3)
  %b0 = load i8, i8 addrspace(1)* %p0
  %b1 = load i8, i8 addrspace(1)* %p1
  %b2 = load i8, i8 addrspace(1)* %p2
  %b3 = load i8, i8 addrspace(1)* %p3
  %v0 = insertelement <4 x i8> undef, i8 %b0, i32 0
  %v1 = insertelement <4 x i8> %v0, i8 %b1, i32 1
  %v2 = insertelement <4 x i8> %v1, i8 %b2, i32 2
  %v3 = insertelement <4 x i8> %v2, i8 %b3, i32 3
  %bytes = bitcast <4 x i8> %v3 to i32
  ret i32 %bytes
}
