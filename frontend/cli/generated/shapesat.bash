# Written by packaging/generate.py from `shapesat --help`. Do not edit.

_shapesat() {
  local command='' commands options source=() word current=$2 i
  # Bash makes a word of each `=`, so that `$2` is only what follows it.
  [[ $current == = ]] && current=''
  for ((i = 1; i <= COMP_CWORD; i++)); do
    case $command in
      '') commands='simplify prove bounds rules emit run' options='-h --help --version --assume --effort --prover --timeout --rules --trust-rules --no-default-rules' ;;
      'simplify') commands='' options='-h --help -e --assume --effort --prover --timeout --rules --trust-rules --no-default-rules --format --types --verify --explain --stats --jsonl -j --jobs' ;;
      'prove') commands='' options='-h --help -e --assume --effort --prover --timeout --rules --trust-rules --no-default-rules' ;;
      'bounds') commands='' options='-h --help -e --assume --effort --prover --timeout --rules --trust-rules --no-default-rules' ;;
      'rules') commands='check' options='-h --help' ;;
      'rules check') commands='' options='-h --help -e --rules --trust-rules --no-default-rules' ;;
      'emit') commands='' options='-h --help -e --assume --effort --prover --timeout --rules --trust-rules --no-default-rules --target' ;;
      'run') commands='' options='-h --help -e --assume --effort --prover --timeout --rules --trust-rules --no-default-rules --device --out --stats' ;;
    esac
    word=${COMP_WORDS[i]}
    if ((${#source[@]})) && [[ $word == = ]]; then
      continue
    elif ((i == COMP_CWORD)); then
      break
    elif ((${#source[@]})); then
      source=()
      continue
    fi
    case $word in
      --assume) source=(-W '') ;;
      --effort) source=(-W 'none fast default max') ;;
      --prover) source=(-W 'auto z3') ;;
      --timeout) source=(-W '') ;;
      --rules) source=(-f) ;;
      -e) source=(-W '') ;;
      --format) source=(-W 'text tree dot json smt2 egraph-json') ;;
      -j | --jobs) source=(-W '') ;;
      --target) source=(-W 'cuda ptx cpp') ;;
      --device) source=(-W 'auto cpu cuda interpreter') ;;
      --out) source=(-d) ;;
      *) [[ " $commands " == *" $word "* ]] && command=${command:+$command }$word ;;
    esac
  done
  if ((${#source[@]} == 0)); then
    source=(-f)
    [[ $commands ]] && source=(-W "$commands")
    [[ $current == -* ]] && source=(-W "$options")
  fi
  COMPREPLY=()
  # Readline lists files itself, as it knows how to quote them.
  case ${source[0]} in
    -f) compopt -o default 2>/dev/null ;;
    -d) compopt -o dirnames 2>/dev/null ;;
    *) mapfile -t COMPREPLY < <(compgen "${source[@]}" -- "$current") ;;
  esac
}

complete -F _shapesat shapesat
