# Real commits. Each request is model-written from its commit, and says what is wanted, not how.
wrap:
  repository: pallets/click
  commit: d946074a8fd4bd743dcde12e08e1561f062a2a68
  language: python
  packages: pytest
  request: >-
    Help text that is coloured with click.style wraps far too early, and a styled usage prefix or program name gives
    ragged lines. Styled text should wrap where the same text without styling would.
pickle:
  repository: jd/tenacity
  commit: cb320c4d80d8af7e8953dbf40224172a06b9b977
  language: python
  packages: pytest tornado typeguard trio
  request: >-
    I want to hand a configured Retrying object to multiprocessing workers, but it fails with a pickling error.
    Make that work, with the built-in strategies.
timestamp:
  repository: marshmallow-code/marshmallow
  commit: 78393d80d4e1b896a3c45f124ad8d29b0ab4b97f
  language: python
  packages: pytest pytz simplejson setuptools
  request: >-
    Our API sends times as POSIX timestamps, some in seconds and some in milliseconds. Let the DateTime fields load
    and dump those.
negatives:
  repository: tj/commander.js
  commit: f6302de32c773e9f0d3bb71e257d308885af3603
  language: javascript
  request: >-
    Negative numbers are taken for options: `calc add -5 3` fails with "unknown option", and so does `--offset -5`
    when the option's value is optional. Accept negative numbers as values wherever that is not ambiguous.
reparse:
  repository: tj/commander.js
  commit: 49423a288b6561190461bf91231a18085e60dad4
  language: javascript
  request: >-
    I use one program in a REPL and in tests, and call parse() on it again and again. Values from an earlier call leak
    into the next. Support calling parse and parseAsync more than once.
