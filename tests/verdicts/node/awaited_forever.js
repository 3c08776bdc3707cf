const { ballast, healthy, ready } = require('./harness');

const connected = healthy ? Promise.resolve() : new Promise(() => {});

async function send() {
  const message = ballast(6);
  await connected;
  return message.length;
}

globalThis.send = send;
for (let i = 0; i < 2000; i++) send();
ready();
