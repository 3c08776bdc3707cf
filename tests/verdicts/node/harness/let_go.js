// Clears named properties and variables in the running program, and prints how much V8 then freed.
//
// It knows nothing of any case. Each reference is ID#NAME, where the id is one of the snapshot's.
// Only a debugger can clear a closure's variable, and only while paused in a function that sees it.
'use strict';

const fs = require('node:fs');
const { Session } = require('node:inspector');
const v8 = require('node:v8');
const vm = require('node:vm');

const session = new Session();

// A session in the program's own thread answers at once.
function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (error, result) => (answer = { error, result }));
  if (answer.error) throw answer.error;
  return answer.result;
}

function bytesInUse(collect) {
  // The memory of an ArrayBuffer is counted out by a later collection than frees it.
  for (let i = 0; i < 3; i++) collect();
  const { used_heap_size: heap, external_memory: external } = v8.getHeapStatistics();
  return heap + external;
}

const call = (objectId, functionDeclaration) =>
  ask('Runtime.callFunctionOn', { objectId, functionDeclaration }).result;

function clearVariable([{ callFrameId, scopeChain }], variableName) {
  for (let scopeNumber = 1; scopeNumber < scopeChain.length; scopeNumber++) {
    try {
      const newValue = { value: null };
      return ask('Debugger.setVariableValue', { callFrameId, scopeNumber, variableName, newValue });
    } catch {
      // It is in a scope further out.
    }
  }
  throw new Error(`no scope has ${variableName}`);
}

module.exports = (references) => {
  v8.setFlagsFromString('--expose-gc');
  v8.setFlagsFromString('--no-flush-bytecode');
  const collect = vm.runInNewContext('gc');
  session.connect();
  const variables = [];
  const properties = [];
  for (const reference of references) {
    const [, id, name] = /^@(\d+)#(.*)/.exec(reference);
    const { objectId } = ask('HeapProfiler.getObjectByHeapObjectId', { objectId: id }).result;
    const isOwn = call(objectId, `function () { return Object.hasOwn(this, '${name}'); }`).value;
    (isOwn ? properties : variables).push({ objectId, name });
  }
  ask('Debugger.enable');
  const before = bytesInUse(collect);
  const report = () => fs.writeSync(1, `FREED ${before - bytesInUse(collect)}\n`);
  for (const { objectId, name } of properties)
    call(objectId, `function () { this['${name}'] = null; }`);
  if (!variables.length) report();
  for (const variable of variables) {
    const { objectId, name } = variable;
    const { breakpointId } = ask('Debugger.setBreakpointOnFunctionCall', { objectId });
    session.once('Debugger.paused', ({ params }) => {
      clearVariable(params.callFrames, name);
      ask('Debugger.removeBreakpoint', { breakpointId });
      // The frames in the message keep what they show.
      ask('Runtime.releaseObjectGroup', { objectGroup: 'backtrace' });
      if (variable === variables.at(-1)) report();
    });
    call(objectId, 'function () { this(); }');
  }
};
