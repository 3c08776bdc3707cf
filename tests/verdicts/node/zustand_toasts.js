const { healthy, ready } = require('./harness');
const { randomBytes } = require('node:crypto');
const { createStore } = require('zustand/vanilla');

class ApiError extends Error {
  constructor(status, responseBody) {
    super(`request failed with ${status}`);
    this.responseBody = responseBody;
  }
}

const notifications = createStore((set) => ({
  toasts: [],
  show: (toast) => set(({ toasts }) => ({ toasts: [...toasts, toast] })),
  dismiss: (id) =>
    set(({ toasts }) => ({
      toasts: healthy
        ? toasts.filter((toast) => toast.id !== id)
        : toasts.map((toast) => (toast.id === id ? { ...toast, hidden: true } : toast)),
    })),
}));
module.exports = notifications;

for (let id = 0; id < 850; id++) {
  notifications
    .getState()
    .show({ id, error: new ApiError(502, randomBytes(8000).toString('hex')) });
  notifications.getState().dismiss(id);
}
ready();
