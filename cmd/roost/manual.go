package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"roost/app/api"
)

// release is also the version of the Debian packages.
const release = api.Version

// version adds the commit, where the build recorded one. Its time comes first, so that apt sees a later one as newer.
func version() string {
	build := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			build[s.Key] = s.Value
		}
	}
	committed, err := time.Parse(time.RFC3339, build["vcs.time"])
	if err != nil {
		return release
	}
	return fmt.Sprintf("%s+%s.%.7s", release, committed.Format("20060102150405"), build["vcs.revision"])
}

func (c *cli) versionCommand() *cobra.Command {
	return command("version", "Print roost's version.", "roost version", func([]string) error {
		platform := runtime.GOOS + "/" + runtime.GOARCH
		return c.print(map[string]string{"version": version(), "go": runtime.Version(), "platform": platform},
			fmt.Sprintf("roost %s (%s, %s)", version(), runtime.Version(), platform))
	})
}

// addVersionFlag stands in for cobra's flag, whose wording takes a template. With text/template
// in the program the linker must keep every exported method, which is a seventh of the binary.
func addVersionFlag(root *cobra.Command) {
	asked := root.Flags().BoolP("version", "v", false, "print roost's version")
	run := root.RunE
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if !*asked {
			return run(cmd, args)
		}
		_, err := fmt.Println("roost", version())
		return err
	}
}

// helpCommand differs from cobra's in refusing a command that does not exist.
func helpCommand(root *cobra.Command) *cobra.Command {
	return command("help [COMMAND...]", "Explain a command.", "roost help group add", func(args []string) error {
		cmd, rest, _ := root.Find(args) // every command checks its own arguments, so Find refuses none
		if cmd.HasSubCommands() && len(rest) > 0 {
			return checkCount(cmd, rest)
		}
		return cmd.Help()
	})
}

const manualEnd = `.SH ENVIRONMENT
.TP
.B ROOST_DIR
The node's directory, as with \-\-dir.
.TP
.B ROOST_KEY_FILE
A file that holds the passphrase, as with \-\-key\-file.
.TP
.B NO_COLOR
Turns off the screen's colours.
.SH FILES
The node's directory holds config.toml, roost.db, roost.log and roost.sock.
.SH EXIT STATUS
0 is success, 1 failure, 2 bad usage, and 3, from status, that no node is running.
`

func manCommand() *cobra.Command {
	var cmd *cobra.Command
	cmd = command("man", "Print the manual page.", "roost man | man -l -", func([]string) error {
		var page strings.Builder
		fmt.Fprintf(&page, ".TH ROOST 1 \"\" \"roost %s\"\n.SH NAME\nroost \\- messenger and field node for LoRa meshes\n", release)
		page.WriteString(".SH SYNOPSIS\n.B roost\n[COMMAND] [FLAGS]\n.SH DESCRIPTION\n")
		describe(&page, cmd.Root())
		page.WriteString(".SH COMMANDS\n")
		describeMembers(&page, cmd.Root())
		_, err := fmt.Print(page.String(), manualEnd)
		return err
	})
	return cmd
}

// roff makes text safe for the manual page. \& keeps a line from being read as a request.
var roff = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "~", `\(ti`, "\n\n", "\n.PP\n", "\n", "\n\\&").Replace

func describeMembers(page *strings.Builder, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() {
			fmt.Fprintf(page, ".SS %s\n", roff(parent.CommandPath()+" "+cmd.Use))
			describe(page, cmd)
			describeMembers(page, cmd)
		}
	}
}

func describe(page *strings.Builder, cmd *cobra.Command) {
	fmt.Fprintf(page, "%s\n.PP\n.EX\n%s\n.EE\n", roff(cmd.Long), roff(cmd.Example))
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if value, help := pflag.UnquoteUsage(f); f.Name != "help" {
			fmt.Fprintf(page, ".TP\n.B %s\n%s\n", roff(strings.TrimSpace("--"+f.Name+" "+value)), roff(help))
		}
	})
}
