root: true
extends: eslint:recommended
env:
  browser: true
  es2020: true
rules:
  max-len: [error, 120]
  quotes: [error, double]
  semi: error
  eqeqeq: error
  # Text from the process must stay text.
  no-restricted-properties: [error, { property: innerHTML }, { property: insertAdjacentHTML }]
