// `holdfast record --refs` has each Node load this before the program.
try {
  process.dlopen({ exports: {} }, `${__dirname}/libholdfast-napi.so`);
} catch (error) {
  if (error.code !== 'ERR_DLOPEN_DISABLED') process._rawDebug(`holdfast: ${error.message}`);
}
