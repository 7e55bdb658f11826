package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"roost/app/api"
)

func (c *cli) sendCommand() *cobra.Command {
	var message api.Outgoing
	var file, wait string
	var reply idFlag
	cmd := command("send TARGET [TEXT...]", `Send a message or a file.

TARGET is a group, '#topic' or @peer. TEXT - reads standard input. The command
returns once the message is safe on disk; roost log shows how far it has got.
With --wait it returns once the message has got that far, or fails if it cannot.
A TEXT that begins with /me is shown as something that you do.`, `roost send ridge "water at the north hut is running again"
uptime | roost send '#weather' -
roost send ridge --reply 42 --wait read "on my way"
roost send @dee --file map.png`, func(args []string) (err error) {
		message.Target, message.ReplyTo, message.Unattended = args[0], int64(reply), !interactive()
		if wait != "" {
			if wait, err = checkWait(wait, args[0]); err != nil {
				return err
			}
		}
		if message.Text, message.File, err = contents(args[1:], file); err != nil {
			return err
		}
		sent, err := callConfirmed(c, api.Send, &message, &message.Confirmed)
		if err != nil {
			return err
		}
		if sent.FirstLetter && !isTerminal(os.Stderr) {
			warn("%s", sent.Note)
		}
		hint("Message %d: %s", sent.ID, phrases(sent.State, sent.Note))
		if reply != 0 && sent.Parent == nil {
			hint("Others could not tell which message %d is, so this goes as a plain message.", reply)
		}
		if wait == "" {
			c.remindToStart()
		} else if sent, err = c.awaitState(sent, wait); err != nil {
			return err
		}
		return c.print(sent, "")
	})
	cmd.Flags().StringVar(&file, "file", "", "send `FILE`")
	cmd.Flags().StringVar(&message.Title, "title", "", "give it a `TITLE`; outside LXMF that is its first line")
	cmd.Flags().Var(&reply, "reply", "the `ID` of the message that this answers")
	cmd.Flags().StringVar(&wait, "wait", "", "return once the message is in `STATE`: sent, stored or read")
	cmd.Flags().BoolVarP(&message.Confirmed, "yes", "y", false, "accept a large cost, clear text or a stranger, unasked")
	return c.takesTarget(cmd)
}

// contents reads what a command is to send: words, or else a file.
func contents(words []string, file string) (string, *api.FileData, error) {
	switch {
	case len(words) == 0 && file == "":
		return "", nil, usage("TEXT is missing; give the words, - for standard input, or --file")
	case file == "":
		text, err := textOf(words)
		return text, nil, err
	case len(words) > 0:
		return "", nil, usage("give TEXT or --file, not both; send the words on their own")
	}
	data, err := readFile(file, maxFile)
	return "", &api.FileData{Name: cmp.Or(when(file == "-", "stdin"), filepath.Base(file)), Data: data}, err
}

func (c *cli) searchCommand() *cobra.Command {
	var query api.SearchQuery
	cmd := command("search WORD...", "Find messages that hold every word, newest first.", `roost search north hut
roost search filter --in ridge`, func(args []string) error {
		query.Words = strings.Join(args, " ")
		found, err := call(c, api.Search, query)
		if err != nil {
			return err
		}
		if len(found) == 0 {
			hint("No message holds every word.")
		}
		return printEach(c, found, func(m api.Message) string { return messageText(m, m.Target, false) })
	})
	cmd.Flags().StringVar(&query.Target, "in", "", "look only in `TARGET`")
	cmd.Flags().IntVar(&query.Limit, "limit", 200, "the number `N` of messages to show at most, up to 1000")
	return cmd
}

func (c *cli) saveCommand() *cobra.Command {
	return takesFiles(command("save ID [FILE]", `Save the file that a message holds.

roost log shows the ID. It never replaces a file. FILE - is standard output.`, "roost save 42 map.png", func(args []string) error {
		id, err := number("ID", args[0])
		if err != nil {
			return err
		}
		file, err := call(c, api.OpenFile, api.MessageID{ID: id})
		if err != nil {
			return err
		}
		path := cmp.Or(optional(args, 1), "./"+filepath.Base(file.Name))
		if err := writeFile(path, file.Data); err != nil || path == "-" {
			return err
		}
		return c.print(api.Path{Path: path}, path)
	}))
}

func (c *cli) retryCommand() *cobra.Command {
	return command("retry ID", "Try a message again now, or fetch an offered file.\n\nroost log shows the ID.", "roost retry 42", c.onMessage(api.Retry))
}

func (c *cli) cancelCommand() *cobra.Command {
	return command("cancel ID", "Withdraw a message that has not left.\n\nroost log shows the ID.", "roost cancel 42", c.onMessage(api.Cancel))
}

func (c *cli) onMessage(op api.Op[api.MessageID, api.None]) func([]string) error {
	return func(args []string) error {
		id, err := number("ID", args[0])
		if err != nil {
			return err
		}
		return do(c, op, api.MessageID{ID: id})
	}
}

func (c *cli) clearCommand() *cobra.Command {
	return c.takesTarget(c.asks(command("clear TARGET", "Delete a conversation's history here. Unsent messages stay.", "roost clear ridge", func(args []string) error {
		target := api.Target{Target: args[0]}
		return doConfirmed(c, api.ClearHistory, &target, &target.Confirmed)
	})))
}
