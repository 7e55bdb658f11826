package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"roost/app"
	"roost/app/api"
)

// unlock gives the database's passphrase, and asks for it only once.
func (c *cli) unlock() (_ []byte, err error) {
	switch {
	case c.passphrase != nil:
	case c.keyFile != "":
		c.passphrase, err = readKey(c.keyFile)
	case interactive():
		c.passphrase, err = askSecret("Passphrase for " + c.dir)
	default:
		err = fmt.Errorf("the database in %s has a passphrase; name a file that holds it with --key-file or ROOST_KEY_FILE", c.dir)
	}
	return c.passphrase, err
}

func readKey(path string) ([]byte, error) {
	text, err := readText(path)
	if err == nil && text == "" {
		err = fmt.Errorf("%s is empty; it should hold the passphrase", sourceName(path))
	}
	if err != nil {
		return nil, err
	}
	return []byte(text), nil
}

func askSecret(question string) ([]byte, error) {
	fmt.Fprint(os.Stderr, question, ": ")
	defer fmt.Fprintln(os.Stderr)
	secret, err := term.ReadPassword(int(os.Stdin.Fd()))
	if err != nil || len(secret) == 0 {
		return nil, errors.New("no passphrase was given, so nothing was done")
	}
	return secret, nil
}

func (c *cli) passphraseCommand() *cobra.Command {
	set := takesFiles(command("set [FILE]", `Protect keys and messages with a passphrase, or change it.

The new one comes from FILE, or - for standard input, or else is asked for. It
cannot be recovered. --key-file gives the present one or, if there is none yet,
the new one. The node must be stopped.`, `roost passphrase set
roost passphrase set --key-file old.key new.key`, func(args []string) error {
		return c.changePassphrase(func() ([]byte, error) { return c.newPassphrase(args) })
	}))
	remove := command("remove", "Remove the passphrase. The node must be stopped.", "roost passphrase remove", func([]string) error {
		return c.changePassphrase(func() ([]byte, error) { return nil, nil })
	})
	return family("passphrase", "Protect the database with a passphrase.", "roost passphrase set\nroost serve --key-file /etc/roost/key", set, remove)
}

func (c *cli) changePassphrase(next func() ([]byte, error)) error {
	stopIt := fmt.Errorf("a node is running in %s; stop it first", c.dir)
	if conn, err := c.dial(); err == nil {
		conn.Close()
		return stopIt
	}
	// Opening the database checks the present passphrase before the user thinks of a new one.
	if err := c.with(func(api.Conn) error { return nil }); err != nil {
		return err
	}
	passphrase, err := next()
	if err != nil {
		return err
	}
	if err = app.SetPassphrase(c.dir, app.Options{Passphrase: c.unlock}, passphrase); errors.Is(err, app.ErrRunning) {
		return stopIt
	}
	return err
}

func (c *cli) newPassphrase(args []string) ([]byte, error) {
	switch {
	case len(args) > 0:
		return readKey(args[0])
	case c.keyFile != "" && c.passphrase == nil: // the database did not ask for it
		return readKey(c.keyFile)
	case !interactive():
		return nil, usage("there is no terminal to ask on; give a FILE that holds the new passphrase, or - for standard input")
	}
	first, err := askSecret("New passphrase")
	if err != nil {
		return nil, err
	}
	second, err := askSecret("The same again")
	if err == nil && !bytes.Equal(first, second) {
		err = errors.New("the two differ, so nothing was changed; try again")
	}
	return first, err
}
