AllCops:
  TargetRubyVersion: 3.1
  # A newer RuboCop must give the same answer as the one in Debian.
  NewCops: disable
  SuggestExtensions: false
  Exclude:
    - "{pkg,target,tmp,vendor}/**/*"

Layout/LineLength:
  Max: 120

Style/StringLiterals:
  EnforcedStyle: double_quotes

Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes

# A literal laid out over several lines is one thought.
Metrics/MethodLength:
  Max: 15
  CountAsOne: [array, hash, heredoc]

Metrics/ClassLength:
  Max: 150
  CountAsOne: [array, hash, heredoc]

# Building one result Hash from several readers passes the default of 17 without any branching.
Metrics/AbcSize:
  Max: 25

# The public API takes many optional keywords, which cannot be mixed up.
Metrics/ParameterLists:
  CountKeywordArgs: false

# These are declarations in block form.
Metrics/BlockLength:
  Exclude:
    - "*.gemspec"
    - spec/**/*
