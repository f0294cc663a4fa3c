#compdef shapesat
# Written by packaging/generate.py from `shapesat --help`. Do not edit.

_shapesat_file() {
  compset -P 1 '*='
  _files
}

_shapesat_command() {
  local context state state_descr line
  typeset -A opt_args
  _arguments \
    '-h[Print this help]' \
    '--help[Print this help]' \
    '--version[Print the version]' \
    '*--assume=[Take COND as a fact; can be repeated]:COND: ' \
    '--effort=[How much work to spend]:none|fast|default|max:(none fast default max)' \
    '--prover=[With z3, every side condition goes to Z3]:auto|z3:(auto z3)' \
    '--timeout=[Stop each search after this long, with its best result]:SECONDS: ' \
    '*--rules=[Add a rule file, which Z3 checks; can be repeated]:FILE:_files' \
    '--trust-rules[Accept rules that Z3 cannot decide]' \
    '--no-default-rules[Of the standard rule files, keep only the defs]' \
    '1:command:((simplify\:"Print the simplified program" prove\:"Print true, false with a counterexample, or unknown" bounds\:"Print the lower and upper bound of each output" rules\:"Work with rule files" emit\:"Print self-contained code" run\:"Execute the program"))' \
    '*::argument:->inner' && return
  case $state,$line[1] in
    inner,simplify) _shapesat_simplify_command ;;
    inner,prove) _shapesat_prove_command ;;
    inner,bounds) _shapesat_bounds_command ;;
    inner,rules) _shapesat_rules_command ;;
    inner,emit) _shapesat_emit_command ;;
    inner,run) _shapesat_run_command ;;
  esac
}

_shapesat_simplify_command() {
  local context state state_descr line
  typeset -A opt_args
  _arguments \
    '-h[Print this help]' \
    '--help[Print this help]' \
    '-e+[Take TEXT in place of a file]:TEXT: ' \
    '*--assume=[Take COND as a fact; can be repeated]:COND: ' \
    '--effort=[How much work to spend]:none|fast|default|max:(none fast default max)' \
    '--prover=[With z3, every side condition goes to Z3]:auto|z3:(auto z3)' \
    '--timeout=[Stop each search after this long, with its best result]:SECONDS: ' \
    '*--rules=[Add a rule file, which Z3 checks; can be repeated]:FILE:_files' \
    '--trust-rules[Accept rules that Z3 cannot decide]' \
    '--no-default-rules[Of the standard rule files, keep only the defs]' \
    '--format=[How to print the result (default: text)]:text|tree|dot|json|smt2|egraph-json:(text tree dot json smt2 egraph-json)' \
    '--types[Annotate each binding with its type]' \
    '--verify[Have Z3 check the whole result]' \
    '--explain[Show the steps from input to result]' \
    '--stats[Show sizes, times and rule matches]' \
    '--jsonl[Simplify many programs: {"id", "source"} on each line]' \
    '-j+[With --jsonl, use N threads (default: 1)]:N: ' \
    '--jobs=[With --jsonl, use N threads (default: 1)]:N: ' \
    '*:file:_shapesat_file' && return
}

_shapesat_prove_command() {
  local context state state_descr line
  typeset -A opt_args
  _arguments \
    '-h[Print this help]' \
    '--help[Print this help]' \
    '-e+[Take TEXT in place of a file]:TEXT: ' \
    '*--assume=[Take COND as a fact; can be repeated]:COND: ' \
    '--effort=[How much work to spend]:none|fast|default|max:(none fast default max)' \
    '--prover=[With z3, every side condition goes to Z3]:auto|z3:(auto z3)' \
    '--timeout=[Stop each search after this long, with its best result]:SECONDS: ' \
    '*--rules=[Add a rule file, which Z3 checks; can be repeated]:FILE:_files' \
    '--trust-rules[Accept rules that Z3 cannot decide]' \
    '--no-default-rules[Of the standard rule files, keep only the defs]' \
    '*:file:_shapesat_file' && return
}

_shapesat_bounds_command() {
  local context state state_descr line
  typeset -A opt_args
  _arguments \
    '-h[Print this help]' \
    '--help[Print this help]' \
    '-e+[Take TEXT in place of a file]:TEXT: ' \
    '*--assume=[Take COND as a fact; can be repeated]:COND: ' \
    '--effort=[How much work to spend]:none|fast|default|max:(none fast default max)' \
    '--prover=[With z3, every side condition goes to Z3]:auto|z3:(auto z3)' \
    '--timeout=[Stop each search after this long, with its best result]:SECONDS: ' \
    '*--rules=[Add a rule file, which Z3 checks; can be repeated]:FILE:_files' \
    '--trust-rules[Accept rules that Z3 cannot decide]' \
    '--no-default-rules[Of the standard rule files, keep only the defs]' \
    '*:file:_shapesat_file' && return
}

_shapesat_rules_command() {
  local context state state_descr line
  typeset -A opt_args
  _arguments \
    '-h[Print this help]' \
    '--help[Print this help]' \
    '1:command:((check\:"Prove each rule with Z3"))' \
    '*::argument:->inner' && return
  case $state,$line[1] in
    inner,check) _shapesat_rules_check_command ;;
  esac
}

_shapesat_rules_check_command() {
  local context state state_descr line
  typeset -A opt_args
  _arguments \
    '-h[Print this help]' \
    '--help[Print this help]' \
    '-e+[Take TEXT in place of a file]:TEXT: ' \
    '*--rules=[Add a rule file, which Z3 checks; can be repeated]:FILE:_files' \
    '--trust-rules[Accept rules that Z3 cannot decide]' \
    '--no-default-rules[Of the standard rule files, keep only the defs]' \
    '*:file:_shapesat_file' && return
}

_shapesat_emit_command() {
  local context state state_descr line
  typeset -A opt_args
  _arguments \
    '-h[Print this help]' \
    '--help[Print this help]' \
    '-e+[Take TEXT in place of a file]:TEXT: ' \
    '*--assume=[Take COND as a fact; can be repeated]:COND: ' \
    '--effort=[How much work to spend]:none|fast|default|max:(none fast default max)' \
    '--prover=[With z3, every side condition goes to Z3]:auto|z3:(auto z3)' \
    '--timeout=[Stop each search after this long, with its best result]:SECONDS: ' \
    '*--rules=[Add a rule file, which Z3 checks; can be repeated]:FILE:_files' \
    '--trust-rules[Accept rules that Z3 cannot decide]' \
    '--no-default-rules[Of the standard rule files, keep only the defs]' \
    '--target=[The language (default: cuda)]:cuda|ptx|cpp:(cuda ptx cpp)' \
    '*:file:_shapesat_file' && return
}

_shapesat_run_command() {
  local context state state_descr line
  typeset -A opt_args
  _arguments \
    '-h[Print this help]' \
    '--help[Print this help]' \
    '-e+[Take TEXT in place of a file]:TEXT: ' \
    '*--assume=[Take COND as a fact; can be repeated]:COND: ' \
    '--effort=[How much work to spend]:none|fast|default|max:(none fast default max)' \
    '--prover=[With z3, every side condition goes to Z3]:auto|z3:(auto z3)' \
    '--timeout=[Stop each search after this long, with its best result]:SECONDS: ' \
    '*--rules=[Add a rule file, which Z3 checks; can be repeated]:FILE:_files' \
    '--trust-rules[Accept rules that Z3 cannot decide]' \
    '--no-default-rules[Of the standard rule files, keep only the defs]' \
    '--device=[Where to run (default: auto, a GPU if there is one)]:auto|cpu|cuda|interpreter:(auto cpu cuda interpreter)' \
    '--out=[Write output k to DIR/k.npy, not to the screen]:DIR:_files -/' \
    '--stats[Show the device, kernels and times]' \
    '*:file:_shapesat_file' && return
}

_shapesat_command "$@"
