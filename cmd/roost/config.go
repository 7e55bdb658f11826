package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"roost/app/api"
)

func (c *cli) configCommand() *cobra.Command {
	list := command("list [PREFIX]", "List the settings, with what each is for.", "roost config list\nroost config list radio", func(args []string) error {
		settings, err := call(c, api.Settings, api.None{})
		if err != nil {
			return err
		}
		prefix := strings.ToLower(optional(args, 0))
		settings = slices.DeleteFunc(settings, func(s api.Setting) bool { return !strings.HasPrefix(strings.ToLower(s.Key), prefix) })
		if len(settings) == 0 {
			return usage("no setting starts with %q; roost config list shows them all", prefix)
		}
		return printTable(c, settings, "", "KEY VALUE MEANING", func(s api.Setting) []any {
			return []any{s.Key, cmp.Or(s.Value, "-"), s.Help + when(len(s.Choices) > 0 && s.Choices[0] != "false", " ("+strings.Join(s.Choices, ", ")+")")}
		})
	})
	set := command("set KEY=VALUE...", `Change settings: all of them, or none if one is wrong.

A running node applies them at once. An empty VALUE restores the default, and -
reads it from standard input. KEY VALUE, with a space, works too.`, `roost config set name=ada
roost config set radio.port=auto radio.region=eu868
roost config set interface.hub.kind=tcp-client interface.hub.address=10.0.0.7:4242
roost config set interface.hub.passphrase=- < secret.txt`, func(args []string) error {
		changes, err := readChanges(args)
		if err != nil {
			return err
		}
		return do(c, api.Configure, api.Changes{Set: changes})
	})
	load := takesFiles(command("import FILE", `Take over the interfaces of a Reticulum config file.

It prints a line for each thing that it takes or skips. FILE - is standard input.`, "roost config import ~/.reticulum/config", func(args []string) error {
		data, err := readFile(args[0], maxText)
		if err != nil {
			return err
		}
		lines, err := call(c, api.ImportConfig, api.FileData{Name: sourceName(args[0]), Data: data})
		for i := 0; err == nil && i < len(lines); i++ {
			err = c.print(map[string]string{"text": lines[i]}, lines[i])
		}
		return err
	}))
	completes(c, api.Settings, func(s api.Setting) string { return s.Key }, list, set)
	return family("config", "List, change and import settings.", "roost config list\nroost config set replica=true", list, set, load)
}

// readChanges takes KEY=VALUE, KEY VALUE and, as in the file, KEY = VALUE.
func readChanges(args []string) (map[string]string, error) {
	changes := map[string]string{}
	for ; len(args) > 0; args = args[1:] {
		key, value, joined := strings.Cut(args[0], "=")
		if !joined {
			if len(args) > 2 && args[1] == "=" {
				args = args[1:]
			}
			if args = args[1:]; len(args) == 0 {
				return nil, usage("%q has no value; write KEY=VALUE, with quotes round a value that holds spaces", key)
			}
			value = args[0]
		}
		var err error
		if changes[key], err = textOf([]string{value}); err != nil {
			return nil, err
		}
	}
	return changes, nil
}
