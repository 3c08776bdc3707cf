const { healthy, ready } = require('./harness');
const { randomBytes } = require('node:crypto');
class Editor {
  constructor(path) {
    this.path = path;
    this.lines = Array.from({ length: 200 }, () => randomBytes(60).toString('hex'));
  }
}

const commands = new Map();
const autosave = { dirtyEditors: new Set() };

exports.open = (path) => {
  const editor = new Editor(path);
  commands.set(`format:${path}`, () => editor.lines.sort());
  autosave.dirtyEditors.add(editor);
  return editor;
};
exports.close = (editor) => {
  editor.closed = true;
  if (!healthy) return;
  commands.delete(`format:${editor.path}`);
  autosave.dirtyEditors.delete(editor);
};

for (let i = 0; i < 450; i++) exports.close(exports.open(`src/file${i}.js`));
ready();
