package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"roost/app/api"
)

func completionCommand() *cobra.Command {
	var cmd *cobra.Command
	cmd = command("completion SHELL", "Print a completion script for bash, zsh or fish.", `source <(roost completion bash)
roost completion zsh > "${fpath[1]}/_roost"
roost completion fish > ~/.config/fish/completions/roost.fish`, func(args []string) error {
		switch args[0] {
		case "bash":
			return cmd.Root().GenBashCompletionV2(os.Stdout, true)
		case "zsh":
			return cmd.Root().GenZshCompletion(os.Stdout)
		case "fish":
			return cmd.Root().GenFishCompletion(os.Stdout, true)
		}
		return usage("SHELL is %q; use bash, zsh or fish", args[0])
	})
	cmd.ValidArgsFunction = cobra.FixedCompletions([]string{"bash", "zsh", "fish"}, cobra.ShellCompDirectiveNoFileComp)
	return cmd
}

// takesFiles lets the shell complete a command's arguments as paths.
func takesFiles(cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgsFunction = nil
	return cmd
}

// completes offers the names in one of the node's lists as each command's first argument.
func completes[T any](c *cli, list api.Op[api.None, []T], name func(T) string, commands ...*cobra.Command) {
	offer := func(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if len(args) == 0 && c.prepareToComplete() == nil {
			items, _ := call(c, list, api.None{}) // with an error there is nothing to offer
			for _, item := range items {
				if name(item) != "" {
					names = append(names, name(item))
				}
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	for _, cmd := range commands {
		cmd.ValidArgsFunction = offer
	}
}

// prepareToComplete sees to it that pressing Tab neither makes a node nor asks for a passphrase.
func (c *cli) prepareToComplete() error {
	err := c.prepare()
	if c.keyFile == "" {
		c.passphrase = []byte{}
	}
	_, missing := os.Stat(filepath.Join(c.dir, "roost.db"))
	return errors.Join(err, missing)
}

func (c *cli) takesTarget(cmd *cobra.Command) *cobra.Command {
	completes(c, api.Conversations, func(v api.Conversation) string { return v.Target }, cmd)
	return cmd
}
