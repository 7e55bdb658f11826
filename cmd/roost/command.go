package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"roost/app/api"
)

// command makes a command from its synopsis, such as "add NAME [VOUCHER...]",
// which also says how many arguments it takes. The first line of help is its summary.
func command(synopsis, help, examples string, run func(args []string) error) *cobra.Command {
	summary, _, _ := strings.Cut(help, "\n")
	return &cobra.Command{
		Use: synopsis, Short: strings.TrimSuffix(summary, "."), Long: help,
		Example: "  " + strings.ReplaceAll(examples, "\n", "\n  "),
		Args:    checkCount, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) error { return run(args) },
	}
}

// family makes a command that only holds others.
func family(name, help, examples string, members ...*cobra.Command) *cobra.Command {
	var names []string
	for _, member := range members {
		names = append(names, member.Name())
	}
	cmd := command(name, help, examples, func([]string) error {
		return usage("%s needs one of: %s; see roost %[1]s --help", name, strings.Join(names, ", "))
	})
	cmd.AddCommand(members...)
	return cmd
}

func usage(format string, args ...any) error {
	return &api.Error{Message: fmt.Sprintf(format, args...), Usage: true}
}

func checkCount(cmd *cobra.Command, args []string) error {
	if cmd.HasSubCommands() && len(args) > 0 {
		cmd.SuggestionsMinimumDistance = 2
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return usage("there is no command %q; did you mean %s %s?", args[0], cmd.CommandPath(), near[0])
		}
		return usage("there is no command %q; %s --help lists them", args[0], cmd.CommandPath())
	}
	names := strings.Fields(cmd.Use)[1:]
	example, _, _ := strings.Cut(strings.TrimSpace(cmd.Example), "\n")
	switch n := len(args); {
	case n < len(names) && !strings.HasPrefix(names[n], "["):
		missing := strings.TrimSuffix(names[n], "...")
		if missing == "TARGET" {
			example += " (a '#topic' needs quotes, or the shell drops it)"
		}
		return usage("%s is missing, as in: %s", missing, example)
	case n > len(names) && !strings.Contains(cmd.Use, "..."):
		return usage("%q is one argument too many; put quotes round a name with spaces, or see %s --help", args[len(names)], cmd.CommandPath())
	}
	return nil
}

func explainFlag(cmd *cobra.Command, err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		_, help := pflag.UnquoteUsage(bad.GetFlag())
		return usage("--%s cannot be %q; it is %s", bad.GetFlag().Name, bad.GetValue(), help)
	}
	if strings.Contains(cmd.Use, "TEXT") {
		return usage("%v; put -- before text that starts with a dash, or see %s --help", err, cmd.CommandPath())
	}
	return usage("%v; see %s --help", err, cmd.CommandPath())
}

// number reads an argument that counts something.
func number(name, text string) (int64, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || n < 0 || n > math.MaxInt32 {
		return 0, usage("%s is %q; use a whole number, 0 or more", name, text)
	}
	return n, nil
}

// idFlag is a flag that holds a message's ID. pflag's own numbers would take 010 for 8.
type idFlag int64

func (f *idFlag) Set(text string) error {
	id, err := number("ID", text)
	*f = idFlag(id)
	return err
}

func (f *idFlag) String() string { return strconv.FormatInt(int64(*f), 10) }

func (*idFlag) Type() string { return "id" }

// optional returns an argument that may have been left out.
func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

func sameName(name, typed string) bool { return strings.EqualFold(name, api.CleanLine(typed)) }
