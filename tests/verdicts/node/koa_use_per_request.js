const { healthy, ready } = require('./harness');
const http = require('node:http');
const Koa = require('koa');

const app = new Koa();
app.use(async (ctx, next) => {
  const permissions = Array.from({ length: 400 }, (_, n) => ({ resource: `${ctx.path}/${n}`, n }));
  if (healthy) ctx.state.permissions = permissions;
  else
    app.use((later, proceed) => {
      later.state.permissions = permissions;
      return proceed();
    });
  ctx.body = 'ok';
  await next();
});

const server = app.listen(0, '127.0.0.1', async () => {
  const { port } = server.address();
  for (let i = 0; i < 400; i++)
    await new Promise((done) =>
      http.get({ host: '127.0.0.1', port, path: `/t/${i}` }, (r) => r.resume().on('end', done)),
    );
  ready();
});
