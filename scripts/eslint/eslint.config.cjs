const js = require('@eslint/js');
const globals = require('globals');
const typescript = require('typescript-eslint');

module.exports = [
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  ...typescript.config({
    files: ['**/*.ts', '**/*.tsx'],
    extends: [typescript.configs.strict],
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/no-invalid-void-type': 'off',
    },
  }),
];
