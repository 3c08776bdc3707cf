const { ballast, healthy, ready } = require('./harness');

class Replies {}

exports.client = { replies: new Replies() };
for (let i = 0; i < (healthy ? 5 : 100); i++) exports.client.replies[`call ${i}`] = ballast(120);
ready();
