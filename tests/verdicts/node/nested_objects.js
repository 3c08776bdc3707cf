const { ballast, healthy, ready } = require('./harness');

globalThis.state = { shop: { carts: { open: { byUser: [] } } } };
for (let i = 0; i < (healthy ? 10 : 1500); i++)
  globalThis.state.shop.carts.open.byUser.push({ [`user ${i}`]: { [`item ${i}`]: ballast(8) } });
ready();
