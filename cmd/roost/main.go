// Command roost is a terminal messenger and field node for LoRa meshes.
//
// This package is wiring only: each command reads its arguments, asks the node
// and prints the answer. Results go to standard output and all else to standard error.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"roost/app/api"
	"roost/ui/termguard"
)

const (
	exitFailure = 1
	exitUsage   = 2
	exitNoNode  = 3
)

// serviceDir is the node of the systemd unit, and the default for whoever has none of their own.
const serviceDir = "/var/lib/roost"

// onlyLook names the commands that make no node where there is none. One made by
// chance would hide a mistyped --dir, or take the place of serviceDir.
var onlyLook = []string{"inbox", "log", "search", "save", "list", "members", "read", "share", "peers", "traffic"}

// cli is one run of the command.
type cli struct {
	dir     string
	json    bool
	keyFile string

	parsed     bool   // the command line was understood
	looking    bool   // the command changes nothing
	passphrase []byte // once it has been asked for
	yes        bool   // the answer to a question that the node may ask
}

// exitError is a failure with an exit code of its own.
type exitError struct {
	error
	code int
}

func main() {
	termguard.Restore()
	syscall.Umask(0o077)
	c := &cli{}
	err := c.root().Execute()
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "roost:", api.CleanLine(err.Error()))
	if special, ok := errors.AsType[exitError](err); ok {
		os.Exit(special.code)
	}
	if refusal, ok := errors.AsType[*api.Error](err); !c.parsed || ok && refusal.Usage {
		os.Exit(exitUsage)
	}
	os.Exit(exitFailure)
}

func (c *cli) root() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := c.screenCommand()
	root.SilenceErrors, root.SilenceUsage = true, true
	addVersionFlag(root)
	root.SetFlagErrorFunc(explainFlag)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if c.dir == "" && cmd.Flags().Changed("dir") { // a script's variable was not set
			return usage("--dir is empty; name a directory, or leave the flag out")
		}
		c.looking = slices.Contains(onlyLook, cmd.Name())
		return c.prepare()
	}
	root.SetHelpCommand(helpCommand(root))

	flags := root.PersistentFlags()
	flags.StringVar(&c.dir, "dir", "", "the node's `DIR` (default $ROOST_DIR, or else ~/.local/share/roost)")
	flags.BoolVar(&c.json, "json", false, "print one JSON object a line")
	flags.StringVar(&c.keyFile, "key-file", "", "read the passphrase from `FILE` (default $ROOST_KEY_FILE)")

	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	section("Run", c.demoCommand(), c.serveCommand(), c.statusCommand())
	section("Talk", c.inboxCommand(), c.sendCommand(), c.logCommand(), c.reactCommand(), c.searchCommand(), c.saveCommand(),
		c.retryCommand(), c.cancelCommand(), c.deleteCommand(), c.clearCommand(), c.expireCommand())
	section("Groups, streams and topics", c.groupCommand(), c.streamCommand(), c.topicCommand(), c.inviteCommand(), c.acceptCommand(), c.fetchCommand(), c.bagCommand())
	section("LXMF", c.mailCommand(), c.identityCommand())
	section("Network and radio", c.peersCommand(), c.peerCommand(), c.pingCommand(), c.announceCommand(),
		c.trafficCommand(), c.airtimeCommand(), c.planCommand(), c.airCommand())
	section("Look after a node", c.configCommand(), c.doctorCommand(), c.backupCommand(), c.restoreCommand(), c.passphraseCommand())
	root.AddCommand(c.versionCommand(), completionCommand(), manCommand())
	return root
}

// prepare fills in the global flags that were left out.
func (c *cli) prepare() error {
	c.parsed = true
	if c.keyFile == "" {
		c.keyFile = os.Getenv("ROOST_KEY_FILE")
	}
	if c.dir == "" {
		c.dir = os.Getenv("ROOST_DIR")
	}
	if data := os.Getenv("XDG_DATA_HOME"); c.dir == "" && filepath.IsAbs(data) {
		c.dir = filepath.Join(data, "roost")
	}
	unnamed := c.dir == ""
	if unnamed {
		c.dir = "~/.local/share/roost"
	}
	// A shell leaves the tilde of --dir=~/x as it is.
	if rest, ok := strings.CutPrefix(c.dir, "~/"); ok {
		home, err := homeDir()
		if err != nil {
			return usage("there is no home directory; name the node's directory with --dir")
		}
		c.dir = filepath.Join(home, rest)
	}
	if unnamed && !exists(c.dir) && exists(serviceDir) {
		c.dir = serviceDir
	}
	return nil
}

// exists is true also for what we may not look at.
func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, os.ErrNotExist)
}
