# frozen_string_literal: true

module HeapScope
  class CLI
    # Completion scripts, from the declarations. Each finds the command among the words typed so far, and looks up what
    # to offer in the same table. Where the table has nothing, the shell offers files.
    module Completion
      class << self
        def bash
          <<~SHELL
            # bash completion for heapscope. Load it with: eval "$(heapscope completion bash)"
            _heapscope() {
              local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} cmd= offers= word i
              for ((i = 1; i < COMP_CWORD; i++)); do
                word=${COMP_WORDS[i]}
            #{shell_lookup}
              COMPREPLY=($(compgen -W "$offers" -- "$current"))
            }
            complete -o default -F _heapscope heapscope
          SHELL
        end

        def zsh
          <<~SHELL
            #compdef heapscope
            # Load it, after compinit, with: eval "$(heapscope completion zsh)"
            _heapscope() {
              local current=${words[CURRENT]} previous=${words[CURRENT-1]} cmd= offers= word i
              for ((i = 2; i < CURRENT; i++)); do
                word=${words[i]}
            #{shell_lookup}
              if [[ -n $offers ]]; then compadd -- ${=offers}; else _files; fi
            }
            if [[ ${funcstack[1]} == _heapscope ]]; then _heapscope "$@"; else compdef _heapscope heapscope; fi
          SHELL
        end

        def powershell
          <<~POWERSHELL
            # Load it with: heapscope completion powershell | Out-String | Invoke-Expression
            Register-ArgumentCompleter -Native -CommandName heapscope -ScriptBlock {
              param($current, $ast, $cursor)
              $typed = @($ast.CommandElements | Where-Object { $_.Extent.EndOffset -lt $cursor } | ForEach-Object { "$_" })
              $cmd = $typed | Where-Object { $_ -cin '#{Registry.words.join(" ")}'.Split(' ') } | Select-Object -First 1
              $offers = switch -Wildcard -CaseSensitive ("${cmd}:$($typed[-1]):$current") {
            #{table.map { |pattern, words| "    '#{pattern}' { '#{words.join(" ")}'; break }" }.join("\n")}
              }
              "$offers".Split(' ') | Where-Object { $_ -and $_.StartsWith($current) } | ForEach-Object {
                [System.Management.Automation.CompletionResult]::new($_)
              }
            }
          POWERSHELL
        end

        private

        def shell_lookup
          <<~SHELL.gsub(/^/, "  ").chomp
              case $word in #{Registry.words.join("|")}) cmd=$word; break ;; esac
            done
            case "$cmd:$previous:$current" in
            #{table.map { |pattern, words| "  #{pattern}) offers='#{words.join(" ")}' ;;" }.join("\n")}
            esac
          SHELL
        end

        # Patterns over "command:previous word:current word", with the words to offer. The first match wins.
        def table
          global = Options::GLOBAL.flat_map(&:spellings)
          commands = Registry.words.flat_map { |word| rows(word, Registry.fetch(word), global) }
          [*values("*", Options::GLOBAL), [":*:-*", global], [":*", Registry.words], *commands]
        end

        def rows(word, command, global)
          first = [["#{word}:#{word}:*", command.suggestions]] if command.suggestions
          [*values(word, command.options), ["#{word}:*:-*", command.options.flat_map(&:spellings) + global], *first]
        end

        def values(word, options)
          options.select { |option| option.choices || (word == "*" && option.placeholder) }
                 .map { |option| ["#{word}:#{option.long}:*", option.choices || []] }
        end
      end
    end
    private_constant :Completion
  end
end
