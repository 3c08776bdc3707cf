const { ballast, healthy, ready } = require('./harness');
process.setMaxListeners(0);

class ExportWorker {
  start() {
    this.rows = ballast(16);
    this.onSignal = this.stop.bind(this);
    process.on('SIGTERM', this.onSignal);
    return this;
  }

  stop() {
    process.off('SIGTERM', healthy ? this.onSignal : this.stop.bind(this));
  }
}

for (let i = 0; i < 750; i++) new ExportWorker().start().stop();
ready();
