package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/google/renameio/v2"

	"roost/app/api"
)

func (c *cli) bagCommand() *cobra.Command {
	return family("bag", "Carry SPORE mail as a file, or as text to paste or print.", `roost bag export /media/stick/ada.spore
roost bag import /media/stick/ada.spore`, c.exportCommand(), c.bagImportCommand())
}

func (c *cli) exportCommand() *cobra.Command {
	var want api.Bag
	cmd := command("export [FILE]", `Write the envelopes that this node holds, yours and others'.

It replaces an older bag, after taking in what that holds, but no other file.
With no FILE it writes to standard output, as armor if that is a terminal. Your
messages in the bag count as sent.`, `roost bag export /media/stick/ada.spore
roost bag export --armor --for @dee`, func(args []string) error {
		path := cmp.Or(optional(args, 0), "-")
		want.Armor = want.Armor || path == "-" && isTerminal(os.Stdout)
		// Packing marks messages as sent, so first see that there is somewhere to put them.
		var file *renameio.PendingFile
		if path != "-" {
			var err error
			file, want.Data, err = replaceBag(path)
			if err != nil {
				return err
			}
			defer func() { _ = file.Cleanup() }() // after a failure, which says more
		}
		bag, err := call(c, api.ExportBag, want)
		switch {
		case err != nil:
			return err
		case path == "-" && c.json:
			return c.print(bag, "")
		case path == "-" && bag.Armor:
			_, err = os.Stdout.Write(bag.Data)
		case path == "-":
			err = writeFile(path, bag.Data)
		default:
			_, err = file.Write(bag.Data)
			if err == nil {
				err = file.CloseAtomicallyReplace()
			}
		}
		if err != nil {
			return err
		}
		bag.Data = nil
		hint("Packed %s. The other node runs: roost bag import FILE", count(bag.Count, "envelope"))
		return c.print(bag, "")
	})
	cmd.Flags().BoolVar(&want.Armor, "armor", false, "write text, one envelope to a line")
	cmd.Flags().StringVar(&want.Target, "for", "", "pack only the mail and files for `TARGET`, a '#topic' or @peer")
	return takesFiles(cmd)
}

// replaceBag begins a file that will take the place of path, and returns what is there now.
func replaceBag(path string) (file *renameio.PendingFile, old []byte, err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s is not an ordinary file; give the name of one", path)
	}
	old, err = readFile(path, maxFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	file, err = renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return nil, nil, fmt.Errorf("cannot create %s: %w; check the path", path, cause(err))
	}
	return file, old, nil
}

func (c *cli) bagImportCommand() *cobra.Command {
	return takesFiles(command("import [FILE...]", `Take in envelopes from files, or from standard input.

Armor may be wrapped, indented, quoted or mixed with other text. What is damaged
or expired is named and the rest is taken in; the command then exits with 1.`, `roost bag import /media/stick/*.spore
roost bag import < mail.txt`, func(paths []string) error {
		if len(paths) == 0 {
			paths = []string{"-"}
		}
		total := api.Imported{Problems: []string{}}
		for _, path := range paths {
			got, err := c.importBag(path)
			if err != nil {
				total.Problems = append(total.Problems, err.Error())
			}
			for _, problem := range got.Problems {
				total.Problems = append(total.Problems, sourceName(path)+": "+problem)
			}
			total.New, total.Known = total.New+got.New, total.Known+got.Known
		}
		summary := fmt.Sprintf("%s, %d already here", count(total.New, "new envelope"), total.Known)
		onlyProblems := total.New+total.Known == 0 && len(total.Problems) > 0
		if err := c.print(total, when(!onlyProblems, summary)); err != nil {
			return err
		}
		if len(total.Problems) == 0 {
			return nil
		}
		last := len(total.Problems) - 1
		for _, problem := range total.Problems[:last] {
			warn("%s", problem)
		}
		return errors.New(total.Problems[last])
	}))
}

func (c *cli) importBag(path string) (api.Imported, error) {
	if path == "-" && isTerminal(os.Stdin) {
		hint("Paste the armor. End with Enter and Ctrl-D.")
	}
	data, err := readFile(path, maxFile)
	if err != nil {
		return api.Imported{}, err
	}
	return call(c, api.ImportBag, api.Bag{Data: data})
}
