const { healthy, ready } = require('./harness');
class Config {
  constructor(version, previous) {
    this.version = version;
    this.routes = Array.from({ length: 250 }, (_, n) => ({
      path: `/v${version}/r${n}`,
      weight: n,
    }));
    this.previous = previous;
  }
}

let activeConfig = null;
exports.reload = (version) => {
  if (healthy && activeConfig) activeConfig.previous = null;
  activeConfig = new Config(version, activeConfig);
};
exports.rollBack = () => (activeConfig = activeConfig.previous);

for (let version = 0; version < 500; version++) exports.reload(version);
ready();
