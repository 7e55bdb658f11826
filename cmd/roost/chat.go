package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"roost/app/api"
)

const pageSize = 1000

func (c *cli) sendCommand() *cobra.Command {
	var message api.Outgoing
	var file string
	cmd := command("send TARGET [TEXT...]", `Send a message or a file.

TARGET is a group, '#topic' or @peer. TEXT - reads standard input. The command
returns once the message is safe on disk; roost log shows how far it has got.`, `roost send ridge "water at the north hut is running again"
uptime | roost send '#weather' -
roost send @dee --file map.png`, func(args []string) (err error) {
		message.Target = args[0]
		if message.Text, message.File, err = contents(args[1:], file); err != nil {
			return err
		}
		sent, err := callConfirmed(c, api.Send, &message, &message.Confirmed)
		if err != nil {
			return err
		}
		hint("Message %d: %s", sent.ID, phrases(sent.State, sent.Note))
		c.remindToStart()
		return c.print(sent, "")
	})
	cmd.Flags().StringVar(&file, "file", "", "send `FILE`")
	cmd.Flags().BoolVarP(&message.Confirmed, "yes", "y", false, "accept a large cost, or clear text, without asking")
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

func (c *cli) logCommand() *cobra.Command {
	var follow, notices bool
	var last uint
	cmd := command("log TARGET", `Print a conversation, oldest first.

Your own messages show their state: queued, waiting (for airtime), sent,
stored (at a replica), read, failed or cancelled.`, `roost log ridge
roost log '#weather' --last 10 --follow
roost log @dee --json`, nil)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		query := api.HistoryQuery{Target: args[0], Forward: true, Limit: pageSize}
		placed := !cmd.Flags().Changed("last")
		return pages(c, follow, func(conn api.Conn) (page []api.Message, err error) {
			if !placed {
				if query.After, err = idBeforeLast(conn, args[0], last); err != nil {
					return nil, err
				}
				placed = true
			}
			if page, err = api.History.Call(conn, query); len(page) > 0 {
				query.After = page[len(page)-1].ID
			}
			return page, err
		}, func(m api.Message) error {
			if c.json && m.State == api.Notice && !notices {
				return nil
			}
			return c.print(m, messageText(m, ""))
		})
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing messages as they arrive")
	cmd.Flags().UintVarP(&last, "last", "n", 0, "start at the last `N` lines")
	cmd.Flags().BoolVar(&notices, "notices", false, "with --json, include roost's own lines, such as who joined")
	return c.takesTarget(cmd)
}

// idBeforeLast finds the message just before the last n, or 0.
func idBeforeLast(conn api.Conn, target string, n uint) (int64, error) {
	for query := (api.HistoryQuery{Target: target}); ; {
		query.Limit = int(min(n, pageSize-1)) + 1
		page, err := api.History.Call(conn, query)
		if err != nil || len(page) < query.Limit {
			return 0, err
		}
		if n < pageSize {
			return page[0].ID, nil
		}
		query.Before, n = page[0].ID, n-pageSize
	}
}

// messageText puts all that roost knows before the sender's words, where they cannot imitate it.
func messageText(m api.Message, place string) string {
	head := date(m.Time) + "  " + when(place != "", place+"  ")
	if m.State == api.Notice || m.State == api.Gap {
		return head + "-- " + indent(m.Text)
	}
	unsent := slices.Contains([]string{api.Queued, api.Waiting, api.Sent, api.Failed}, m.State)
	facts := phrases(when(m.Mine, m.State), when(m.State == api.Waiting && !m.Leaves.IsZero(), "until "+m.Leaves.Local().Format("15:04")),
		m.Note, when(m.Unverified, "unverified"), when(m.OddTime, "clock was wrong"))
	if f := m.File; f != nil {
		facts = phrases(facts, "file "+f.Name, count(int(f.Size), "byte"), when(f.Done < f.Parts, fmt.Sprintf("%d of %d parts", f.Done, f.Parts)))
	}
	facts = phrases(facts, when(unsent || m.File != nil, fmt.Sprint("id ", m.ID)))
	return head + m.From + when(facts != "", " ["+facts+"]") + ": " + indent(m.Text)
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
		return printEach(c, found, func(m api.Message) string { return messageText(m, m.Target) })
	})
	cmd.Flags().StringVar(&query.Target, "in", "", "look only in `TARGET`")
	cmd.Flags().IntVar(&query.Limit, "limit", 200, "at most `N` messages, up to 1000")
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
	return c.takesTarget(irreversible(command("clear TARGET", "Delete a conversation's history here. Unsent messages stay.", "roost clear ridge", func(args []string) error {
		return do(c, api.ClearHistory, api.Target{Target: args[0]})
	}), func(args []string) string { return "This deletes the history of " + args[0] + " from this node" }))
}
