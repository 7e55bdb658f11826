package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"roost/app/api"
)

func (c *cli) inboxCommand() *cobra.Command {
	return command("inbox", "List every conversation, newest first.", "roost inbox", func([]string) error {
		list, err := call(c, api.Conversations, api.None{})
		if err != nil {
			return err
		}
		slices.SortStableFunc(list, func(a, b api.Conversation) int { return cmp.Compare(b.LastID, a.LastID) })
		const empty = "There are no conversations yet. roost group create and roost topic follow start one."
		return printTable(c, list, empty, "TARGET KIND UNREAD LAST", func(v api.Conversation) []any {
			return []any{v.Target, v.Kind, fmt.Sprint(v.Unread, when(v.Unread >= pageSize, "+")), date(v.LastTime)}
		})
	})
}

func (c *cli) reactCommand() *cobra.Command {
	return command("react ID TEXT...", `React to a message with an emoji or a word.

roost log --details shows the ID. A new reaction replaces yours, and an empty
TEXT takes it back.`, "roost react 42 👍\nroost react 42 ''", func(args []string) error {
		id, err := number("ID", args[0])
		if err != nil {
			return err
		}
		text, err := textOf(args[1:])
		if err != nil {
			return err
		}
		if err := do(c, api.React, api.Reacting{ID: id, Text: text}); err != nil {
			return err
		}
		c.remindToStart()
		return nil
	})
}

func (c *cli) deleteCommand() *cobra.Command {
	cmd := command("delete ID", `Delete one message here. Others keep their copies.

roost log --details shows the ID.`, "roost delete 42", func(args []string) error {
		id, err := number("ID", args[0])
		if err != nil {
			return err
		}
		deletion := api.Deletion{ID: id}
		return doConfirmed(c, api.DeleteMessage, &deletion, &deletion.Confirmed)
	})
	c.asks(cmd)
	return cmd
}

func (c *cli) expireCommand() *cobra.Command {
	cmd := command("expire TARGET [TIME...]", `Have a conversation's messages deleted here after a time.

TIME is such as 30min, 12h, 7d, 4w or never, and counts from when a message came.
Without it, the present one is printed. Others keep their copies.`, `roost expire ridge 30d
roost expire ridge never`, func(args []string) error {
		expiry := api.Expiry{Target: args[0]}
		if len(args) == 1 {
			found, err := call(c, api.GetExpiry, api.Target{Target: args[0]})
			if err != nil {
				return err
			}
			return c.print(found, api.ExpiryText(found.Seconds))
		}
		var err error
		if expiry.Seconds, err = api.ParseExpiry(strings.Join(args[1:], " ")); err != nil {
			return err
		}
		return doConfirmed(c, api.SetExpiry, &expiry, &expiry.Confirmed)
	})
	c.asks(cmd)
	return c.takesTarget(cmd)
}
