inherit_from: ../../.rubocop.yml

# These programs leak on purpose, through globals, class variables, mutable constants and careless classes.
Style/GlobalVars:
  Enabled: false
Style/ClassVars:
  Enabled: false
Style/MutableConstant:
  Enabled: false
Style/MissingRespondToMissing:
  Enabled: false
Lint/StructNewOverride:
  Enabled: false
Security/Eval:
  Enabled: false
Naming/VariableNumber:
  Enabled: false

# Each program's header says what its classes do.
Style/Documentation:
  Enabled: false

Style/Lambda:
  EnforcedStyle: literal
