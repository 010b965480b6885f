package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"
)

func init() {
	register(&command{
		name:     "completion",
		summary:  "print a shell's completions for pbxtload",
		usage:    "bash|zsh|fish",
		examples: []string{"source <(pbxtload completion bash)", "pbxtload completion fish | source"},
		minArgs:  1, maxArgs: 1,
		setup: func(*pflag.FlagSet) action {
			return func(_ context.Context, s *session, args []string) error {
				write, known := map[string]func(*strings.Builder){"bash": writeBash, "zsh": writeZsh, "fish": writeFish}[args[0]]
				if !known {
					return usagef("there are completions for bash, zsh and fish, not %q", args[0])
				}
				var script strings.Builder
				write(&script)
				_, err := io.WriteString(s.stdout, script.String())
				return err
			}
		},
	})
}

// eachFlag visits the flags that the command's help shows, with the name of the value
// that each takes, if any, and its description.
func (c *command) eachFlag(visit func(flag *pflag.Flag, value, usage string)) {
	flags, _ := c.declare(new(session))
	flags.VisitAll(func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		if flag.NoOptDefVal != "" {
			value = ""
		}
		if !flag.Hidden {
			visit(flag, value, usage)
		}
	})
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func writeBash(script *strings.Builder) {
	script.WriteString("_pbxtload() {\n\tlocal word=${COMP_WORDS[COMP_CWORD]} words=\n\tcase $COMP_CWORD:${COMP_WORDS[1]}:$word in\n")
	var names []string
	for _, c := range commands {
		var flags []string
		c.eachFlag(func(flag *pflag.Flag, _, _ string) { flags = append(flags, "--"+flag.Name) })
		fmt.Fprintf(script, "\t*:%s:-*) words=%s ;;\n", c.name, shellQuote(strings.Join(flags, " ")))
		names = append(names, c.name)
	}
	fmt.Fprintf(script, "\t1:*) words=%s ;;\n\tesac\n", shellQuote(strings.Join(names, " ")+" --help --version"))
	script.WriteString("\tCOMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n}\ncomplete -o default -F _pbxtload pbxtload\n")
}

func writeZsh(script *strings.Builder) {
	escape := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`).Replace
	script.WriteString("#compdef pbxtload\n\nif (( CURRENT == 2 )); then\n\tlocal -a names=(\n")
	for _, c := range commands {
		fmt.Fprintf(script, "\t\t%s\n", shellQuote(c.name+":"+c.summary))
	}
	script.WriteString("\t)\n\t_describe command names\n\treturn\nfi\nshift words\n(( CURRENT-- ))\ncase $words[1] in\n")
	for _, c := range commands {
		fmt.Fprintf(script, "%s)\n\t_arguments \\\n", c.name)
		c.eachFlag(func(flag *pflag.Flag, value, usage string) {
			spec := "*--" + flag.Name + "[" + escape(usage) + "]"
			if value != "" {
				spec = "*--" + flag.Name + "=[" + escape(usage) + "]:" + escape(value) + ":_files"
			}
			fmt.Fprintf(script, "\t\t%s \\\n", shellQuote(spec))
		})
		script.WriteString("\t\t'*:file:_files' ;;\n")
	}
	script.WriteString("esac\n")
}

func writeFish(script *strings.Builder) {
	quote := func(text string) string { return shellQuote(strings.ReplaceAll(text, `\`, `\\`)) }
	for _, c := range commands {
		fmt.Fprintf(script, "complete -c pbxtload -f -n __fish_use_subcommand -a %s -d %s\n", c.name, quote(c.summary))
		c.eachFlag(func(flag *pflag.Flag, value, usage string) {
			if value != "" {
				value = " -r"
			}
			fmt.Fprintf(script, "complete -c pbxtload -n '__fish_seen_subcommand_from %s' -l %s%s -d %s\n", c.name, flag.Name, value, quote(usage))
		})
	}
}
