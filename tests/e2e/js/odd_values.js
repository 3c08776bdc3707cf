// Values that V8 describes poorly. It cuts a string at 1,024 UTF-16 units, and an emoji is two.
"use strict";

const flat = (text) => Buffer.from(text).toString();
const EMOJI = "\u{1f600}";

globalThis.constants = [true, false, null, undefined];
globalThis.cut = [
  EMOJI.repeat(513),
  "a" + EMOJI.repeat(600),
  "a".repeat(1023) + EMOJI,
  EMOJI + "a".repeat(1023),
  "\u{20041}".repeat(600),
  "漢".repeat(1500),
].map(flat);
// Node keeps the characters of one this long outside the heap.
globalThis.cut.push(Buffer.from(EMOJI.repeat(1 << 20), "utf16le").toString("utf16le"));
globalThis.whole = [
  EMOJI,
  EMOJI.repeat(500),
  "a".repeat(900) + EMOJI.repeat(50),
  "漢".repeat(1023),
  "a".repeat(1023),
  "a".repeat(700) + "???",
].map(flat);

require("v8").writeHeapSnapshot(process.argv[2]);
