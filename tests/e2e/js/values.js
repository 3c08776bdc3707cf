// Puts known values on the global object and writes a snapshot to the path given.
"use strict";

class Item {
  constructor(name) {
    this.name = name;
  }
}

class Registry extends Map {}

const range = (count) => Array.from({ length: count }, (_, i) => i);
const flat = (text) => Buffer.from(text).toString();

globalThis.values = {
  latin: flat("café"),
  hostile: flat('\u001b[2J"quoted"\n'),
  joined: flat("the first of two halves, ") + flat("and the second of them"),
  long: flat("0123456789".repeat(500)),
  array: [new Item("first"), 7, flat("third")],
  set: new Set([flat("a"), new Item("b"), flat("c")]),
  maps: range(40).map((size) => new Map(range(size).map((i) => [flat(`k${i}`), flat(`v${i}`)]))),
  byNumber: range(40).map((size) => new Map(range(size).map((i) => [i, flat(`v${i}`)]))),
  toNumber: range(40).map((size) => new Map(range(size).map((i) => [flat(`k${i}`), i]))),
  registry: new Registry([[flat("key"), flat("value")]]),
  key: new Item("key"),
  weak: new WeakMap(),
};
globalThis.values.weak.set(globalThis.values.key, flat("kept by its key"));

require("v8").writeHeapSnapshot(process.argv[2]);
